"""Tagging of document collections: in one process, in parallel, resumably, or in shards."""
