name: er_ace
_target_: glnpipe.learners.baselines.mlp.AsymmetricReplay
lr: 0.1
hidden: 256
batch_size: 32
buffer: 2000
standardise: true
