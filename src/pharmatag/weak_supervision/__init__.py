"""Distant supervision: gazetteers, automatic annotation and its confusion matrix."""
