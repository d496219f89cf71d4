"""Convert DVC stages to Snakemake jobs. Only this module uses DVC's internal API."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import orjson

from pharmatag.errors import PharmatagError
from pharmatag.workflow import code_hash, paths
from pharmatag.workflow.params import Params
from pharmatag.workflow.sentinels import STATE_DIRECTORY, reset_sentinel_directory
from pharmatag.workflow.validation import load_valid_params

if TYPE_CHECKING:
    from dvc.output import Output
    from dvc.stage import PipelineStage

type StageGraph = dict[PipelineStage, list[PipelineStage]]  # Maps a stage to its upstream stages.

SENTINEL_DIRECTORY = STATE_DIRECTORY / "stages"
_PLAN_FILE = "jobs.json"
_HASH_STAGE = "hash-code"


class StageJob(NamedTuple):
    """A Snakemake job. The fields from `targets` on are the keys of `meta` in dvc.yaml."""

    stage: str
    rule: str
    sentinel: str  # This file exists while the stage is up to date.
    upstream_sentinels: list[str]
    log: str
    gpu_count: int
    targets: list[str]
    threads: int
    mem_mb: int
    minutes: int = 120


def plan_jobs(*, is_dry_run: bool) -> list[StageJob]:
    """Return one job per DVC stage, and create the sentinel of each stage that is up to date."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo, lock_repo

    params = load_valid_params(paths.PARAMS)
    directory = reset_sentinel_directory(SENTINEL_DIRECTORY.name, is_dry_run=is_dry_run)
    if not is_dry_run:
        code_hash.link_environment()
    try:
        with Repo(_wait_for_lock=True) as repo, lock_repo(repo):
            graph = {stage: list(upstream) for stage, upstream in repo.index.graph.adjacency()}
            stale_stages = _find_stale_stages(graph)
    except DvcException as error:
        raise PharmatagError(f"DVC cannot load the study: {error}") from None
    sentinels = {stage: directory / stage.name for stage in graph}
    for stage in graph.keys() - stale_stages:
        # A dry run reuses an existing sentinel, or Snakemake would warn that it has no metadata.
        if (SENTINEL_DIRECTORY / stage.name).exists():
            sentinels[stage] = SENTINEL_DIRECTORY / stage.name
        else:
            sentinels[stage].touch()
    jobs = []
    for stage, upstream_stages in graph.items():
        if stage not in stale_stages:
            # Snakemake would rerun this job after a stale hash-code job.
            upstream_stages = [other for other in upstream_stages if other not in stale_stages]
        jobs.append(
            StageJob(
                stage=stage.name,
                rule="stage_" + re.sub(r"\W", "_", stage.name),
                sentinel=str(sentinels[stage]),
                upstream_sentinels=[str(sentinels[other]) for other in upstream_stages],
                log=f"logs/{stage.name}.log",
                gpu_count=_count_gpus(stage.cmd, params),
                **stage.meta,
            )
        )
    (directory / _PLAN_FILE).write_bytes(orjson.dumps(jobs, default=list))
    return jobs


def load_jobs() -> list[StageJob]:
    """Return the jobs that `plan_jobs` saved. A cluster job could read dvc.lock during a write."""
    return [
        StageJob(*fields) for fields in orjson.loads((SENTINEL_DIRECTORY / _PLAN_FILE).read_bytes())
    ]


def _find_stale_stages(graph: StageGraph) -> set[PipelineStage]:
    """Return the stages that `dvc repro` may run: the changed stages and their descendants.

    A stale hash-code stage invalidates only the stages whose code hash it will change.
    """
    # `Repo.status` would parse params.yaml and hash the shared inputs again for each stage.
    status_cache: dict[str, bool] = {}

    def has_changed(entry: Output) -> bool:
        key = repr((entry.IS_DEPENDENCY, entry.fs_path, entry.dumpd()))
        if key not in status_cache:
            status_cache[key] = bool(entry.status())
        return status_cache[key]

    is_hash_current = cache(code_hash.is_hash_current)

    def is_invalidated_by(stage: PipelineStage, upstream_stage: PipelineStage) -> bool:
        if upstream_stage.name != _HASH_STAGE:
            return is_stale(upstream_stage)
        input_paths = (Path(dependency.def_path) for dependency in stage.deps)
        return is_stale(upstream_stage) and not all(
            is_hash_current(path.stem) for path in input_paths if path.parent == paths.CODE_HASHES
        )

    @cache
    def is_stale(stage: PipelineStage) -> bool:
        return (
            any(is_invalidated_by(stage, upstream_stage) for upstream_stage in graph[stage])
            or (stage.name == _HASH_STAGE and bool(code_hash.find_outdated_links()))
            or stage.always_changed
            or stage.is_callback
            or stage.changed_stage()
            or any(map(has_changed, stage.outs if stage.frozen else stage.deps + stage.outs))
        )

    return set(filter(is_stale, graph))


def _count_gpus(command: str, params: Params) -> int:
    match command.split():
        case ["pharmatag-stage", "train", experiment, _, run, _]:
            # Only the `own` experiment trains a teacher inside the job of its student.
            teacher = params.get_recipe(run).training.teacher if experiment == "own" else None
            runs = filter(None, (run, teacher))
            return int(any(params.get_recipe(name).training.device != "cpu" for name in runs))
    return 0
