title: Final validation accuracy of the default GLN with one thing changed
config:
  split: validation
rows:
  default: {}
  cells trusted fully: {learner.holdout: 0}
  no screening: {learner.outliers: 0}
  fixed shrinkage: {learner.shrinkage: 0.1}
  no base prediction: {learner.base: 0}
  no synthetic samples: {learner.centroids: 0}
  one centroid: {learner.centroids: 1}
  no balance: {learner.balance: false}
  no warm-up: {learner.warmup: 0}
  no decay: {learner.decay: 0, learner.lr: 30}
  saturating error: {learner.saturate: true}
  not normalised: {learner.normalise: false, learner.lr: 0.1}
  upper layer from zero: {learner.upper_lr: null}
  upper layer fixed: {learner.upper_lr: 0}
  gating=gaussian: {gating: gaussian}
  gating=prototype: {gating: prototype}
  gating=halfspace: {gating: halfspace}
  model=linear: {model: linear}
columns:
  block 3, CI: {experiment: best, scenario: ci}
  block 3, CIR2: {experiment: best, scenario: cir2}
  MNIST, CI: {dataset: mnist, scenario: ci}
  MNIST, iid: {dataset: mnist, scenario: iid}
  digits, CI: {dataset: digits, scenario: ci}
