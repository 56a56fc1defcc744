# Buffers get the memory of the GLN, which keeps its defaults. ranpac ignores the order of the stream, so its
# ridge was picked once for each kind of features, on the validation split.
title: Final test accuracy under CI
config:
  scenario: ci
  sweep.trials: 4
  sweep.random_trials: 3
rows:
  gln: {}
  ranpac: {learner: ranpac}
  slda: {tune: slda}
  ncm: {tune: ncm}
  replay: {tune: replay}
  er_ace: {tune: er_ace}
  knn: {learner: knn}
columns:
  CIFAR-10, block 3: {experiment: best}
  CIFAR-10, DINOv2-S: {experiment: best, encoder: dinov2_small}
  CIFAR-100, block 3: {experiment: split_cifar100}
  MNIST pixels: {dataset: mnist, scenario.class_order: null}
  CIFAR-10 pixels: {experiment: best, encoder: none}
cells:
  ranpac:
    CIFAR-10, block 3: {learner.ridge: 0.1}
    CIFAR-10, DINOv2-S: {learner.ridge: 0.1}
    CIFAR-100, block 3: {learner.ridge: 0.05}
    MNIST pixels: {learner.ridge: 0.003}
    CIFAR-10 pixels: {learner.ridge: 0.1}
  replay: &buffers
    CIFAR-10, block 3: {learner.buffer: 23000}
    CIFAR-10, DINOv2-S: {learner.buffer: 50000}
    CIFAR-100, block 3: {learner.buffer: 48000}
    MNIST pixels: {learner.buffer: 46000}
    CIFAR-10 pixels: {learner.buffer: 20000}
  er_ace: *buffers
  knn: *buffers
