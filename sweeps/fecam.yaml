# Alone, this tunes on CIFAR-10 under CIR1. `glnpipe compare` takes only the learner and the space.
config:
  experiment: best
  learner: fecam
  scenario: cir1
  sweep.confirm: 0

space:
  learner.diagonal: tag(log, interval(0.01, 100))
  learner.off_diagonal: [0.0, 1.0]
  learner.power: [0.5, 1.0]
