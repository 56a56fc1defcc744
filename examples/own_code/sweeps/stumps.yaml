config:
  gating: stumps
  learner.rule: hinge.rule
  learner.holdout: 0  # trust the cells fully, so that the base prediction hides no difference
  sweep.trials: 8

space:
  gating.questions: range(1, 6)
  learner.lr: tag(log, interval(1, 100))
