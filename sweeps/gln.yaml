# Alone, this tunes on CIFAR-10 under CIR1. `glnpipe compare` takes only the learner and the space.
config:
  experiment: best
  learner: gln
  scenario: cir1
  sweep.confirm: 0

space:
  learner.lr: tag(log, interval(5, 2000))
  learner.solved_regions: tag(log, int(interval(8, 96)))
  learner.solved_rank: range(32, 257, 32)
