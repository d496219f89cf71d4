# snakemake --profile profiles/slurm
# dvc.yaml sets each job's threads, memory, time and GPUs. profiles/default applies as well.
executor: slurm
jobs: 50  # queued or running at once
latency-wait: 90  # seconds; NFS may take a minute to show one host's new file to another
keep-going: true  # a failure does not stop independent jobs
retries: 1  # after a timeout or a node failure, a job resumes from its checkpoint
slurm-logdir: logs/slurm
default-resources:
  # Uncomment the keys that your cluster requires. `gpu` is 1 for a training on cuda, and otherwise 0.
  # slurm_account: my-account
  # slurm_partition: batch
  tmpdir: system_tmpdir
