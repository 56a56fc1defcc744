# Alone, this tunes on CIFAR-10 in one phase, since the order hardly matters and each scoring is a solve.
# `glnpipe compare` takes only the learner and the space.
config:
  experiment: best
  learner: ranpac
  scenario: iid
  sweep.confirm: 0

space:
  learner.ridge: tag(log, interval(0.001, 1))
  learner.standardise: [false, true]
