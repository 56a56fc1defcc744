# docs/method.md explains each key.
name: gln
_target_: glnpipe.learners.gln.GLN
outliers: 2
holdout: 400

# The base prediction
base: 0.2
shrinkage: null  # estimated

# Solved cells
solved_neurons: 60
solved_regions: 36
solved_rank: 160

# Online cells, with the groups gating and model
lr: 80.0
upper_lr: 0.0001
normalise: true
saturate: false
warmup: 5000
decay: 0.3
balance: true
centroids: 32
rule: null  # a function of your own, as in mine.rule, in place of saturate and decay
