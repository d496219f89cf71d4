"""The torch networks that are trained, and their export to `artifacts`."""
