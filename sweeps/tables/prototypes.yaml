title: Many prototypes (the thesis's learner, CIR2, block 3)
config:
  experiment: thesis
rows:
  "50": {gating.prototypes: 50}
  "1000": {gating.prototypes: 1000}
  "5000": {gating.prototypes: 5000}
