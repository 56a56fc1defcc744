# Streams that show the samples of CI in another order, which ranpac, slda and ncm ignore.
title: Final test accuracy on block 3, when classes return
config:
  encoder: resnet50_block3
  sweep.trials: 4
  sweep.random_trials: 3
rows:
  gln: {}
  er_ace: {tune: er_ace}
columns:
  CIFAR-10, cir1: {experiment: best, scenario: cir1}
  CIFAR-10, cir2: {experiment: best, scenario: cir2}
  CIFAR-10, cir_slots: {experiment: best, scenario: cir_slots}
  CIFAR-10, blurry: {experiment: best, scenario: blurry}
  CIFAR-100, cir1: {experiment: split_cifar100, scenario: cir1}
  CIFAR-100, cir2: {experiment: split_cifar100, scenario: cir2}
  CIFAR-100, cir_slots: {experiment: split_cifar100, scenario: cir_slots}
  CIFAR-100, blurry: {experiment: split_cifar100, scenario: blurry}
cells:
  er_ace:
    CIFAR-10, cir1: &ten {learner.buffer: 23000}
    CIFAR-10, cir2: *ten
    CIFAR-10, cir_slots: *ten
    CIFAR-10, blurry: *ten
    CIFAR-100, cir1: &hundred {learner.buffer: 48000}
    CIFAR-100, cir2: *hundred
    CIFAR-100, cir_slots: *hundred
    CIFAR-100, blurry: *hundred
