config:
  gating: stumps
  learner.rule: hinge.rule
  learner.holdout: 0  # score the online cells alone, so that nothing hides a difference
  sweep.trials: 8

space:
  gating.questions: range(1, 6)
  learner.lr: tag(log, interval(1, 100))
