config:
  gating: stumps
  learner.rule: hinge.rule
  sweep.trials: 8

space:
  gating.questions: range(1, 6)
  learner.lr: tag(log, interval(1, 100))
