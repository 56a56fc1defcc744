name: cifar10
_target_: glnpipe.data.builtin.Torchvision
source: CIFAR10
