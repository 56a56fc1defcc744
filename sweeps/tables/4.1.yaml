title: "Table 4.1: samples of each class in each phase of CIR1"
config:
  experiment: thesis
  learner: random
rows:
  CI: {scenario: ci}
  CIR1: {scenario: cir1}
  CIR2: {scenario: cir2}
counts: CIR1
figures:
  "4.6": {kind: shares, title: The classes in each phase, rows: [CIR1, CIR2]}
  "4.7": {kind: first_class, title: The first class in each scenario}
