# Eight trials, as for every learner on the leaderboard. Add encoder=dinov2_small and an output= for the other half.
config:
  experiment: best
  learner: ewc
  scenario: cir1
  sweep.sampler: grid
  sweep.confirm: 0

space:
  learner.lr: [0.01, 0.03]
  learner.strength: [0.1, 1.0, 10.0, 100.0]
