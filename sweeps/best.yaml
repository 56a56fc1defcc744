# Eight trials, as for every learner on the leaderboard. Add encoder=dinov2_small and an output= for the other half.
config:
  experiment: best
  learner: gln
  scenario: cir1
  sweep.sampler: grid
  sweep.confirm: 0

space:
  learner.lr: [20.0, 40.0, 80.0, 160.0]
  learner.base: [0.1, 0.3]
