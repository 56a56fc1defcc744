# The keys of Hydra's Optuna sweeper. They are translated into `sweep` and a search space; see docs/sweeps.md.
defaults:
  - sampler: tpe
  - _self_

params: null
n_trials: null
n_jobs: null
direction: null
storage: null
study_name: null
max_failure_rate: null
search_space: null
custom_search_space: null
