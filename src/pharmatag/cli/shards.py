"""`python -m pharmatag.cli.shards CONFIG_PATH STEP [SHARD WORKERS]`, run by `snakemake tag`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from pharmatag.cli.exit_codes import exit_on_user_error
from pharmatag.utils.logs import configure_logging

# Typer's tracebacks would print local variables, which may contain document text.
app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.command()
def run_step(
    config_path: Path,
    step: Literal["split", "tag", "join"],
    shard_index: Annotated[int, typer.Argument()] = 0,
    worker_count: Annotated[int, typer.Argument()] = 1,
) -> None:
    """Run one step of the sharded tagging job that CONFIG_PATH describes."""
    os.environ["OMP_NUM_THREADS"] = "1"  # NumPy reads this variable when it is imported.
    from pharmatag.tagging import shards
    from pharmatag.tagging.shard_config import ShardedJobConfig

    config = ShardedJobConfig.model_validate_json(config_path.read_bytes())
    if step == "split":
        shards.split_input(config)
    elif step == "tag":
        shards.tag_shard(config, shard_index, worker_count=worker_count)
    else:
        print(shards.merge_shards(config).format_summary(Path(config.out)))


if __name__ == "__main__":
    configure_logging()
    with exit_on_user_error():
        app()
