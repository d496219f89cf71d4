"""The torch layers for training. Sequences are concatenated, not padded."""
