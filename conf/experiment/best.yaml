# @package _global_
# CIFAR-10 in the thesis's class order, with the default GLN. Add encoder= or scenario= to change those.
defaults:
  - override /dataset: cifar10
  - override /encoder: resnet50_block3

scenario:
  class_order: [2, 8, 4, 9, 1, 6, 7, 3, 0, 5]
