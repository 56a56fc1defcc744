name: ewc
_target_: glnpipe.learners.baselines.mlp.EWC
lr: 0.03
hidden: 256
batch_size: 32
strength: 1.0
standardise: true
