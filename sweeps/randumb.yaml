# Alone, this tunes on CIFAR-10 under CIR1. `glnpipe compare` takes only the learner and the space.
config:
  experiment: best
  learner: randumb
  scenario: cir1
  sweep.confirm: 0

space:
  learner.gamma: tag(log, interval(0.05, 5))
  learner.ridge: tag(log, interval(0.01, 100))
