# With a number of trials, `-m` searches its values instead of running them all.
defaults:
  - glnpipe
  - _self_

n_trials: 20
