"""Declare the rules of `snakemake tag`: split the input, tag each shard, and merge the outputs.

A rule's only output is a sentinel file, because Snakemake deletes a job's outputs before it starts.
"""

from pharmatag.cli.exit_codes import EXIT_RECORDS_REJECTED
from pharmatag.errors import PharmatagError
from pharmatag.tagging.shard_config import ShardedJobConfig
from pharmatag.utils.hashing import hash_strings
from pharmatag.workflow.sentinels import STATE_DIRECTORY, reset_sentinel_directory

if workflow.is_main_process:
    with exit_on_user_error():
        if "tag" not in sys.argv:
            raise PharmatagError("--config is only for the target `tag`; a study reads params.yaml")
        options = {key.replace("-", "_"): value for key, value in config.items()}
        JOB_CONFIG = ShardedJobConfig.parse(options, "--config")
        JOB_CONFIG.check_paths()
        JOB_NAME = f"tag-{hash_strings(str(JOB_CONFIG.work_directory))[:8]}"
        # The shard directory records the progress, so no earlier sentinel is needed.
        SENTINEL_DIRECTORY = reset_sentinel_directory(JOB_NAME, is_dry_run=IS_DRY_RUN)
    (SENTINEL_DIRECTORY / "config.json").write_text(JOB_CONFIG.model_dump_json(), "utf-8")
    # Snakemake would pass --config to cluster jobs through a shell, which expands $ and `.
    workflow.config_settings.config_args = [f"name={JOB_NAME}"]
else:
    JOB_NAME = config["name"]
    SENTINEL_DIRECTORY = STATE_DIRECTORY / JOB_NAME
    JOB_CONFIG = ShardedJobConfig.model_validate_json((SENTINEL_DIRECTORY / "config.json").read_bytes())

DEFAULT_INPUTS = SENTINEL_DIRECTORY / "joined"
COMMAND = "{SCRIPTS_DIRECTORY:q}/python -m pharmatag.cli.shards {SENTINEL_DIRECTORY:q}/config.json "


rule tag:
    input:
        DEFAULT_INPUTS,


rule split_notes:
    output:
        touch(SENTINEL_DIRECTORY / "split"),
    log:
        f"logs/{JOB_NAME}/split.log",
    resources:
        mem_mb=2000 + WRAPPER_MEMORY_MB,
        runtime=240,
    shell:
        COMMAND + "split > {log:q} 2>&1"


rule tag_shard:
    input:
        rules.split_notes.output,
    output:
        touch(SENTINEL_DIRECTORY / "tagged-{shard}"),
    log:
        f"logs/{JOB_NAME}/shard-{{shard}}.log",
    threads: 1
    resources:
        mem_mb=lambda wildcards, threads: 2000 * threads + WRAPPER_MEMORY_MB,
        runtime=240,
    shell:
        COMMAND + "tag {wildcards.shard} {threads} > {log:q} 2>&1"


rule join_shards:
    input:
        rules.split_notes.output,
        expand(rules.tag_shard.output, shard=JOB_CONFIG.find_unfinished_shards()),
    output:
        touch(DEFAULT_INPUTS),
    log:
        f"logs/{JOB_NAME}/join.log",
    resources:
        mem_mb=2000 + WRAPPER_MEMORY_MB,
        runtime=240,
    shell:
        COMMAND + "join > {log:q} 2>&1"


onsuccess:
    print(Path(rules.join_shards.log[0]).read_text(), end="")
    if JOB_CONFIG.rejects_path.exists():
        sys.exit(EXIT_RECORDS_REJECTED)
