"""Tokenization, sentence splitting, and conversion between spans and BIO tags."""
