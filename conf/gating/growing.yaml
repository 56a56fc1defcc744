name: growing
_target_: glnpipe.learners.gln.gating.Growing
prototypes: 50  # at most
threshold: null  # the running mean distance between samples
chance: 0.5
patience: 20000
