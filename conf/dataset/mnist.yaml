name: mnist
_target_: glnpipe.data.builtin.Torchvision
source: MNIST
