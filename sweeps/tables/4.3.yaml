title: "Table 4.3: architecture (CIR1, block 4)"
config:
  experiment: thesis
  encoder: resnet50_block4
  scenario: cir1
rows:
  random: {learner: random}
  "[100,1]": {model.layers: [100, 1]}
  "[100,25,1]": {model.layers: [100, 25, 1]}
  "[100,50,1]": {model.layers: [100, 50, 1]}
  "[100,100,100,1]": {model.layers: [100, 100, 100, 1]}
figures:
  4.9b: {kind: curves, title: Architectures}
