name: fashion_mnist
_target_: glnpipe.data.sources.builtin.Torchvision
source: FashionMNIST
