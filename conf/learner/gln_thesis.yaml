# @package _global_
# The thesis's learner. It brings the thesis's gating and model with it.
defaults:
  - override /gating: prototype
  - override /model: medium

learner:
  name: gln_thesis
  _target_: glnpipe.learners.gln.GLN
  lr: 0.05
  upper_lr: null
  normalise: false
  saturate: true
  warmup: 0
  decay: 0
  base: 0
  balance: false
  centroids: 0
  rule: null  # a function of your own, as in mine.rule, in place of saturate and decay
