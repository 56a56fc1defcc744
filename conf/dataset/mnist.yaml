name: mnist
_target_: glnpipe.data.sources.builtin.Torchvision
source: MNIST
