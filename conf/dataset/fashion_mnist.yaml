name: fashion_mnist
_target_: glnpipe.data.builtin.Torchvision
source: FashionMNIST
