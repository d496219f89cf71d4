"""The study. dvc.yaml defines the DAG, DVC decides what is stale, and Snakemake schedules the jobs.

snakemake --cores 2                  build everything, up to results/report/report.html
snakemake --cores 2 gazetteers       build one phase; `snakemake --list-target-rules` lists them
snakemake --profile profiles/slurm   build everything on a cluster
snakemake --cores 8 tag --config model=MODEL notes=INPUT out=OUTPUT shards=8
"""

from pharmatag.workflow import SNAKEFILE

workflow.include(SNAKEFILE, overwrite_default_target=True)
