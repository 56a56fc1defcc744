# Eight trials, as for every learner on the leaderboard. Add encoder=dinov2_small and an output= for the other half.
config:
  experiment: best
  learner: slda
  scenario: cir1
  sweep.sampler: grid
  sweep.confirm: 0

space:
  learner.shrinkage: [0.0001, 0.001, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7]
