title: "Table 4.4: prototypes (CIR1, block 4)"
config:
  experiment: thesis
  encoder: resnet50_block4
  scenario: cir1
rows:
  random: {learner: random}
  prototypes=50: {gating.prototypes: 50}
  prototypes=100: {gating.prototypes: 100}
  prototypes=500: {gating.prototypes: 500}
figures:
  4.9c: {kind: curves, title: Numbers of prototypes}
