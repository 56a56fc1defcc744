title: Permuted pixels, 1,000 samples of each class to a task
config:
  learner: gln_thesis
  model: small
  scenario: permuted
  scenario.per_class: 1000
rows:
  MNIST: {dataset: mnist}
  CIFAR-10: {dataset: cifar10}
figures:
  "4.1": {kind: separability, title: Three classes among 50 random prototypes}
  "4.2": {kind: classes, title: Permuted pixels}
