"""Prediction with a saved model, on NumPy and the numba kernels."""
