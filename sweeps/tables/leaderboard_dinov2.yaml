# Fixed settings, for a quick check. The GLN has its defaults. docs/leaderboard.md tunes each cell instead.
title: Final test accuracy on CIFAR-10, DINOv2-S
config:
  experiment: best
  encoder: dinov2_small
rows:
  gln: {}
  slda: {learner: slda, learner.shrinkage: 0.0001}
  ncm: {learner: ncm, learner.unit_length: false}
  replay: {learner: replay, learner.lr: 0.1, learner.buffer: 2000}
  ewc: {learner: ewc, learner.lr: 0.03, learner.strength: 0.1}
  naive: {learner: naive, learner.lr: 0.1, learner.hidden: 512}
  frozen: {learner: frozen, learner.lr: 0.1, learner.hidden: 128}
  cumulative: {learner: cumulative, learner.lr: 0.1, learner.hidden: 512}
columns:
  CI: {scenario: ci}
  CIR1: {scenario: cir1}
  CIR2: {scenario: cir2}
