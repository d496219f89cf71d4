"""Readers of the published corpora. Each `read_splits` returns train, dev and test documents."""
