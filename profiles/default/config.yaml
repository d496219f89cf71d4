# DVC decides what is stale, so Snakemake must not also react to changed code or parameters.
rerun-triggers: [mtime]
rerun-incomplete: true
show-failed-logs: true
scheduler: greedy
quiet: [host, reason]
