# Alone, this tunes on CIFAR-10 under CIR1. `glnpipe compare` takes only the learner and the space.
config:
  experiment: best
  learner: slda
  scenario: cir1
  sweep.confirm: 0

space:
  learner.shrinkage: tag(log, interval(0.0001, 1))
  learner.standardise: [false, true]
