name: gln
_target_: glnpipe.learners.gln.GLN
lr: 40.0
upper_lr: 0.0001
normalise: true
saturate: false
warmup: 5000
decay: 0.3
base: 0.3
balance: true
centroids: 48
rule: null  # a function of your own, as in mine.rule, in place of saturate and decay
