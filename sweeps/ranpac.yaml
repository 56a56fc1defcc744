# Alone, this tunes on CIFAR-10 under CIR1. `glnpipe compare` takes only the learner and the space.
config:
  experiment: best
  learner: ranpac
  scenario: cir1
  sweep.confirm: 0

space:
  learner.ridge: tag(log, interval(0.001, 100))
