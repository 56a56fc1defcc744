title: Final test accuracy on MNIST pixels, with default settings
config:
  dataset: mnist
rows:
  gln: {}
  slda: {learner: slda}
  replay: {learner: replay}
columns:
  CI: {scenario: ci}
  iid: {scenario: iid}
