# @package _global_
# Split CIFAR-100: ten phases of ten new classes, in iCaRL's order. scenario=split is something else: two-class tasks.
defaults:
  - override /dataset: cifar100
  - override /encoder: resnet50_block3
  - override /scenario: ci

scenario:
  initial_classes: 10
  increment: 10
  class_order: icarl
