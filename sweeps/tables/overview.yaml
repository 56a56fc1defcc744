# The README's picture.
title: CIFAR-10 under CIR2, ResNet-50 block 3
config:
  experiment: best
rows:
  default GLN: {}
  streaming LDA: {learner: slda}
  the thesis's GLN: {learner: gln_thesis}
  random: {learner: random}
figures:
  overview: {kind: curves, title: "CIFAR-10 under CIR2, ResNet-50 block 3"}
