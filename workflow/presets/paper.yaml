# A preset replaces values of params.yaml, by dotted key. That file is set to the papers' sources.
preset: paper
