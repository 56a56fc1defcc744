name: cifar10
_target_: glnpipe.data.sources.builtin.Torchvision
source: CIFAR10
