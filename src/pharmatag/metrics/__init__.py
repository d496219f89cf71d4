"""Matching of predicted to gold annotations, and the counts behind precision, recall and F1."""
