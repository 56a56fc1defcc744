title: "Table 4.2: learning rate (CIR1, block 4)"
config:
  experiment: thesis
  encoder: resnet50_block4
  scenario: cir1
rows:
  random: {learner: random}
  lr=0.01: {learner.lr: 0.01}
  lr=0.05: {learner.lr: 0.05}
  lr=0.075: {learner.lr: 0.075}
  lr=0.1: {learner.lr: 0.1}
figures:
  4.9a: {kind: curves, title: Learning rates}
  "4.11": {kind: classes, title: "Class-wise accuracy: CIR1, block 4", rows: [lr=0.05]}
