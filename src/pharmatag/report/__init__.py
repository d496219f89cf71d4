"""The tables, figures and HTML page of a study, built from its stored results."""
