"""The study workflow: parameters, paths, stages, Snakemake rules, creation and publication."""

from pathlib import Path

# Every study's Snakefile imports this name, so it must not be moved or renamed.
SNAKEFILE = Path(__file__).parent / "rules" / "main.smk"
