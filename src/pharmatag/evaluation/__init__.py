"""Evaluation against character offsets, with confidence intervals and significance tests."""
