# hydra/launcher=slurm: each of sweep.workers is a Slurm job that takes trials until none is left.
defaults:
  - submitit_slurm

partition: null
cpus_per_task: 8
mem_gb: null  # what the largest run needs
setup: [export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK]  # srun does not inherit it in Slurm 22.05 to 23.02
timeout_min: 240
max_num_timeout: 10  # times that a job which ran out of time is queued again
