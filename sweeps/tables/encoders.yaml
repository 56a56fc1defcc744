title: Encoders (CIR1)
config:
  experiment: thesis
  encoder: resnet50_block4
  scenario: cir1
rows:
  random: {learner: random}
  pixels: {encoder: none}
  block 3: {encoder: resnet50_block3}
  block 4: {encoder: resnet50_block4}
figures:
  "4.13": {kind: curves, title: Encoders}
