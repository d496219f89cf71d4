"""Clients for downloads, Hugging Face, Wikidata and SciELO. No other package opens a connection."""
