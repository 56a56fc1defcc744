# Alone, this tunes on CIFAR-10 under CIR1. `glnpipe compare` takes only the learner and the space.
config:
  experiment: best
  learner: knn
  scenario: cir1
  sweep.confirm: 0

space:
  learner.k: tag(log, int(interval(1, 100)))
