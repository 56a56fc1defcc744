# Streams that show other samples than CI does. ranpac's ridge was picked on the validation split of each.
title: Final test accuracy on block 3, when classes differ in size
config:
  encoder: resnet50_block3
  sweep.trials: 4
  sweep.random_trials: 3
rows:
  gln: {}
  ranpac: {learner: ranpac, learner.ridge: 0.1}
  slda: {tune: slda}
  er_ace: {tune: er_ace}
columns:
  CIFAR-10, cir_sampled:
    <<: &sampled {scenario: cir_sampled, scenario.total_phases: 20, scenario.phase_size: 2500, scenario.geometric_p: 0.2}
    experiment: best
  CIFAR-10, long tail: {experiment: best, scenario: ci, scenario.imbalance: 100}
  CIFAR-100, cir_sampled:
    <<: *sampled
    experiment: split_cifar100
  CIFAR-100, long tail: {experiment: split_cifar100, scenario.imbalance: 100}
cells:
  er_ace:
    CIFAR-10, cir_sampled: &ten {learner.buffer: 23000}
    CIFAR-10, long tail: *ten
    CIFAR-100, cir_sampled: &hundred {learner.buffer: 48000}
    CIFAR-100, long tail: *hundred
