name: frozen
_target_: glnpipe.learners.mlp.Frozen
lr: 0.01
hidden: 256
batch_size: 32
