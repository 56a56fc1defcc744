# The thesis's section 4.1.3, which gives no settings. These use 1,000 samples of each class, as pixels.
title: Final accuracy of the gatings
config:
  learner: gln_thesis
  model: small
rows:
  halfspace: {gating: halfspace}
  prototype: {gating: prototype}
  growing: {gating: growing}
  sampled: {gating: sampled, gating.prototypes: 50}
columns:
  split MNIST: {dataset: mnist, scenario: split, scenario.per_class: 1000}
  permuted MNIST: {dataset: mnist, scenario: permuted, scenario.per_class: 1000, scenario.tasks: 3}
  split CIFAR-10: {dataset: cifar10, scenario: split, scenario.per_class: 1000}
  permuted CIFAR-10: {dataset: cifar10, scenario: permuted, scenario.per_class: 1000, scenario.tasks: 3}
