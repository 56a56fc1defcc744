title: Final test accuracy of the default GLN on other features, when classes return
rows:
  CIFAR-10, DINOv2-S: {experiment: best, encoder: dinov2_small}
  MNIST pixels: {dataset: mnist}
  CIFAR-10 pixels: {experiment: best, encoder: none}
columns:
  cir1: {scenario: cir1}
  cir2: {scenario: cir2}
