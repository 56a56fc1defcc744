# Both of its settings. Add encoder=dinov2_small and an output= for the other half of the leaderboard.
config:
  experiment: best
  learner: ncm
  scenario: cir1
  sweep.sampler: grid
  sweep.confirm: 0

space:
  learner.unit_length: [false, true]
