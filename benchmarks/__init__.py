"""The benchmark of pharmatag, Flair and spaCy. docs/performance.md describes the method."""
