"""Numerical inner loops over NumPy arrays, compiled with numba."""
