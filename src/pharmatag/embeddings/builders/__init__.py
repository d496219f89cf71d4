"""Importers and trainers that write vector tables."""
