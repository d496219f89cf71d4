"""Readers and writers of file formats. `registry.FORMAT_SPECS` lists the formats."""
