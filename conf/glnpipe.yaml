# Every key can be set on the command line. docs/configuration.md describes them.
defaults:
  - _self_
  - dataset: digits
  - encoder: none
  - scenario: cir2
  - gating: sampled_few
  - model: tiny
  - learner: gln
  - experiment: null
  - hparams_search: null
  - override hydra/sweeper: glnpipe
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
split: test  # or validation: learn without the validation samples, and score those
device: auto
output: null  # the directory to write; by default one under outputs/
keep_model: false
score_every: null  # samples between the scorings that give anytime_accuracy
novelty: false  # also measure how well new classes are noticed without their labels
label_lag: null  # samples by which labels trail the alarm; by default 1% of the stream, and at least 100

holdout:
  validation: 0.1  # of the training samples
  test: 0.2  # of all samples, if the data set has no test split
  seed: 0

scenario:
  class_order: null  # labels, or positions from 0; or random, icarl
  shuffle: true
  phases: null  # stop after this many
  per_class: null  # use at most this many training samples of a class
  imbalance: 1  # the largest class's size over the smallest's
  reuse: false  # whether counts may ask for more samples than a class has

wandb:
  mode: auto  # as W&B's own settings say; else online if logged in, and offline if not
  project: null  # as W&B's own settings say; else glnpipe
  entity: null

sweep:
  trials: 20  # in total
  workers: null  # as the cores and memory allow; one trial of a search at a time
  sampler: tpe  # or random, grid
  seed: null  # the sampler's; by default `seed`
  random_trials: null  # quasi-random ones, before TPE takes over; by default 10
  objectives: [final_accuracy]
  seeds: 1  # replicates of each trial
  prune: null  # stop a trial that is below this quantile of completed trials in the same phase
  prune_after: 3  # the first phase at which that can happen
  tune_phases: null  # trials see only this many phases
  confirm: 3  # fresh seeds on which the winner is scored on the test set
  allow_changes: false  # go on with a study although its code or files have changed

hydra:
  output_subdir: null  # result.json holds the config
  run:
    dir: .
  sweep:
    dir: .
  job:
    name: glnpipe
  help:
    app_name: glnpipe run
