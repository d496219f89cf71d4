"""Atomic writes, hashing, logging, work directories, progress bars and HTML templates."""
