name: cifar100
_target_: glnpipe.data.sources.builtin.Torchvision
source: CIFAR100
