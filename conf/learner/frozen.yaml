name: frozen
_target_: glnpipe.learners.mlp.Frozen
lr: 0.03
hidden: 256
batch_size: 32
