name: cifar100
_target_: glnpipe.data.builtin.Torchvision
source: CIFAR100
