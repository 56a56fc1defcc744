title: The GLN and a linear model (CIR1, block 4)
config:
  experiment: thesis
  encoder: resnet50_block4
  scenario: cir1
rows:
  random: {learner: random}
  GLN: {}
  linear: {model: linear}
figures:
  "4.12": {kind: curves, title: The GLN and its linear counterpart}
