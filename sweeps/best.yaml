# A small grid around the default GLN's rate and base prediction. sweeps/gln.yaml has wide ranges.
config:
  experiment: best
  learner: gln
  scenario: cir1
  sweep.sampler: grid
  sweep.confirm: 0

space:
  learner.lr: [20.0, 40.0, 80.0, 160.0]
  learner.base: [0.1, 0.2, 0.3]
