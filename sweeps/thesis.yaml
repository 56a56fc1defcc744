# The thesis's learner on CIFAR-10, over the ranges that the thesis sampled one value at a time.
config:
  experiment: thesis
  sweep.trials: 100
  sweep.prune: 0.5

space:
  learner.lr: tag(log, interval(0.001, 0.5))
  gating.prototypes:
    values: range(10, 101, 10)
    when: {gating: [prototype, sampled, gaussian, growing]}
  gating.hyperplanes:
    values: range(2, 8)
    when: {gating: halfspace}
  model.layers: [[32, 1], [100, 1], [100, 25, 1], [100, 50, 1], [100, 100, 100, 1]]
