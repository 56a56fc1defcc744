# Alone, this tunes on CIFAR-10 under CIR1. `glnpipe compare` takes only the learner and the space.
config:
  experiment: best
  learner: ewc
  scenario: cir1
  sweep.confirm: 0

space:
  learner.lr: tag(log, interval(0.001, 1))
  learner.strength: tag(log, interval(0.001, 10000))
