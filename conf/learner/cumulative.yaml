name: cumulative
_target_: glnpipe.learners.mlp.Cumulative
lr: 0.01
hidden: 256
batch_size: 32
