# Eight trials, as for every learner on the leaderboard. Add encoder=dinov2_small and an output= for the other half.
config:
  experiment: best
  learner: naive
  scenario: cir1
  sweep.sampler: grid
  sweep.confirm: 0

space:
  learner.lr: [0.003, 0.01, 0.03, 0.1]
  learner.hidden: [128, 512]
