title: The default GLN with one thing changed, on the validation split
config:
  split: validation
  scenario: ci
metrics: [final_accuracy, prequential_accuracy]
rows:
  default: {}
  base prediction alone: {learner.solved_neurons: 0, learner.lr: 1.0e-9}
  no solved cells: {learner.solved_neurons: 0}
  no online learning: {learner.lr: 1.0e-9}
  no synthetic samples: {learner.centroids: 0}
  no balance: {learner.balance: false}
  15 solved neurons: {learner.solved_neurons: 15}
  solved rank 64: {learner.solved_rank: 64}
  large online network: {model: small, gating: sampled, learner.centroids: 96}
columns:
  block 3: {experiment: best}
  DINOv2-S: {experiment: best, encoder: dinov2_small}
  MNIST: {dataset: mnist}
  digits: {dataset: digits}
