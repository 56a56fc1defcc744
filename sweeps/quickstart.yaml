# Scikit-learn's digits: no download, and under a minute.
config:
  dataset: digits
  learner.holdout: 0  # score the online cells alone, so that their settings show in the scores
  sweep.trials: 16

space:
  learner.lr: tag(log, interval(0.3, 30))
  gating: [sampled, gaussian, halfspace]
  gating.prototypes:
    values: range(4, 33, 4)
    when: {gating: [sampled, gaussian]}
  gating.hyperplanes:
    values: range(1, 6)
    when: {gating: halfspace}
  model.layers: [[8, 1], [32, 1], [32, 8, 1]]
