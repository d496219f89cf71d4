"""Declare one rule per stage of dvc.yaml, and one target rule per phase.

A rule's only output is a sentinel file, so Snakemake never deletes or touches an artifact.
"""

from pharmatag.workflow.jobs import load_jobs, plan_jobs
from pharmatag.workflow.paths import ALL_SCORES, REPORT

with exit_on_user_error():
    JOBS = plan_jobs(is_dry_run=IS_DRY_RUN) if workflow.is_main_process else load_jobs()


def list_report_inputs():
    """Return the result files under `snakemake --report`. In a build, a job may delete them."""
    if not any(argument.partition("=")[0] == "--report" for argument in sys.argv):
        return []
    result_paths = [REPORT, ALL_SCORES, *sorted(REPORT.parent.rglob("*.svg"))]
    return [report(str(path), category="Results") for path in result_paths if path.exists()]


DEFAULT_INPUTS = [*(job.sentinel for job in JOBS), *list_report_inputs()]


for job in JOBS:

    rule:
        name:
            job.rule
        input:
            [ancient(sentinel) for sentinel in job.upstream_sentinels],
        output:
            touch(job.sentinel),
        log:
            job.log,
        message:
            job.stage
        threads: job.threads
        resources:
            mem_mb=job.mem_mb + WRAPPER_MEMORY_MB,
            runtime=job.minutes,
            gpu=job.gpu_count,
        params:
            stage=job.stage,  # `shell` is evaluated after this loop has ended.
        shell:
            'PATH={SCRIPTS_DIRECTORY:q}:"$PATH" '
            "dvc --wait-for-lock repro --single-item {params.stage:q} > {log:q} 2>&1"


for target in sorted({target for job in JOBS for target in job.targets}):

    rule:
        name:
            target
        input:
            [job.sentinel for job in JOBS if target in job.targets],


onsuccess:
    if REPORT.exists() and "all" in (workflow.dag_settings.targets or ["all"]):
        print(f"Report: {REPORT.resolve()}")
