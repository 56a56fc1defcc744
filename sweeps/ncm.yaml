# Alone, this tunes on CIFAR-10 under CIR1. `glnpipe compare` takes only the learner and the space.
config:
  experiment: best
  learner: ncm
  scenario: cir1
  sweep.sampler: grid
  sweep.confirm: 0

space:
  learner.unit_length: [false, true]
  learner.standardise: [false, true]
