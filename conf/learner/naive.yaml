name: naive
_target_: glnpipe.learners.baselines.mlp.Naive
lr: 0.03
hidden: 256
batch_size: 32
standardise: true
