config:
  learner: neighbours
  sweep.sampler: grid

space:
  encoder: [none, profiles]
  learner.k: [1, 3, 9]
