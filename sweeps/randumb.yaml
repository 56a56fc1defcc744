# Alone, this tunes on CIFAR-10 in one phase, since the order hardly matters and each scoring is a solve.
# `glnpipe compare` takes only the learner and the space.
config:
  experiment: best
  learner: randumb
  scenario: iid
  sweep.confirm: 0

space:
  learner.gamma: tag(log, interval(0.05, 5))
  learner.ridge: tag(log, interval(0.01, 100))
  learner.standardise: [false, true]
