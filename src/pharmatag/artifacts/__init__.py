"""The saved model: a typed manifest and NumPy weights."""
