"""The commands. Each defers its imports until it is invoked, so that `--help` starts quickly."""
