# Scikit-learn's digits: no download, and under a minute.
config:
  dataset: digits
  sweep.trials: 16

space:
  learner.lr: tag(log, interval(5, 300))
  gating: [sampled, gaussian, halfspace]
  gating.prototypes:
    values: range(4, 33, 4)
    when: {gating: [sampled, gaussian]}
  gating.hyperplanes:
    values: range(1, 6)
    when: {gating: halfspace}
  model.layers: [[8, 1], [32, 1], [32, 8, 1]]
