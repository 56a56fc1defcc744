title: One pass over MNIST
config:
  dataset: mnist
  scenario: iid
  learner: gln_thesis
  learner.lr: 0.01
  gating: halfspace
  gating.hyperplanes: 4
  model: small
  keep_model: true
rows:
  halfspace: {}
figures:
  "3.1": {kind: saliency, title: "Saliency maps: red speaks for the class, blue against it"}
