# The table of docs/novelty.md. From the top of the repository: glnpipe reproduce benchmarks/novelty.yaml
title: Novelty scores
config: {novelty: true, seed: 1, scenario.per_class: 2000, label_lag: 450}
metrics: [novelty_auroc, detection_delay, false_alarms]
rows:
  frequencies, gln_thesis: {learner: gln_thesis, model: small, learner._target_: benchmarks.novelty.Frequencies}
  recent frequencies, gln_thesis:
    {learner: gln_thesis, model: small, learner._target_: benchmarks.novelty.RecentFrequencies}
  frequencies, gln: {learner._target_: benchmarks.novelty.Frequencies}
  confidence, gln_thesis: {learner: gln_thesis, model: small}
  confidence, gln: {learner._target_: benchmarks.novelty.Confidence}
  Mahalanobis distance, slda: {learner: slda, learner._target_: benchmarks.novelty.Distance}
  Mahalanobis angle, slda: {learner: slda}
  Mahalanobis angle, gln: {}
columns:
  block 3, CI: {dataset: cifar10, encoder: resnet50_block3, scenario: ci}
  DINOv2, CI: {dataset: cifar10, encoder: dinov2_small, scenario: ci}
  MNIST, CI: {dataset: mnist, scenario: ci}
  DINOv2, CIR1: {dataset: cifar10, encoder: dinov2_small, scenario: cir1}
  block 3, iid: {dataset: cifar10, encoder: resnet50_block3, scenario: iid}
  DINOv2, iid: {dataset: cifar10, encoder: dinov2_small, scenario: iid}
  MNIST, iid: {dataset: mnist, scenario: iid}
