"""Select the rules for the command line: sharded tagging for the target `tag`, or the stages."""

import sys
from pathlib import Path

from pharmatag.cli.exit_codes import exit_on_user_error

# Jobs use the environment that Snakemake runs in, even if it is not activated.
SCRIPTS_DIRECTORY = str(Path(sys.executable).parent)
# Slurm charges a job for the memory of DVC and of the two Snakemake processes that wrap it.
WRAPPER_MEMORY_MB = 500
IS_DRY_RUN = workflow.output_settings.dryrun


if workflow.is_main_process and "--unlock" in sys.argv:
    DEFAULT_INPUTS = []  # The other rule files raise an error while the directory is locked.

elif config or "tag" in sys.argv:

    include: "shards.smk"

else:

    include: "stages.smk"


rule all:
    default_target: True
    input:
        DEFAULT_INPUTS,
    message:
        "Done"
