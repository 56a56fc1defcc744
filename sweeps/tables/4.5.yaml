title: "Table 4.5: scenario and encoder"
config:
  experiment: thesis
rows:
  random: {learner: random, scenario: cir1, encoder: resnet50_block4}
  cir1+block4: {scenario: cir1, encoder: resnet50_block4}
  cir1+block3: {scenario: cir1, encoder: resnet50_block3}
  cir2+block4: {scenario: cir2, encoder: resnet50_block4}
  cir2+block3: {scenario: cir2, encoder: resnet50_block3}
figures:
  "4.14": {kind: classes, title: "Class-wise accuracy: CIR1, block 3", rows: [cir1+block3]}
  "4.15": {kind: curves, title: The two scenarios, rows: [random, cir1+block4, cir2+block4]}
  "4.16": {kind: curves, title: The first model and the last, rows: [random, cir1+block4, cir2+block3]}
  "4.17": {kind: classes, title: "Class-wise accuracy: CIR2, block 3", rows: [cir2+block3]}
