# @package _global_
# The thesis's best run: the last row of its table 4.5.
defaults:
  - override /dataset: cifar10
  - override /encoder: resnet50_block3
  - override /scenario: cir2
  - override /learner: gln_thesis

scenario:
  class_order: [2, 8, 4, 9, 1, 6, 7, 3, 0, 5]
