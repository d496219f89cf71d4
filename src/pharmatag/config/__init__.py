"""Validated configuration of models, training and preprocessing."""
