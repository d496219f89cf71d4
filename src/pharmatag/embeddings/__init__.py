"""Input representations of a word that need no training: frozen vectors and word features."""
