name: gln
_target_: glnpipe.learners.gln.GLN
lr: 80.0
upper_lr: 0.0001
normalise: true
saturate: false
warmup: 5000
decay: 0.3
base: 0.2
balance: true
centroids: 32
shrinkage: null  # estimated
holdout: 400
outliers: 2
solved_neurons: 60
solved_regions: 36
solved_rank: 160
rule: null  # a function of your own, as in mine.rule, in place of saturate and decay
