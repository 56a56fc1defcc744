"""A quicker order of work for a frozen network. Its outputs stay the same, up to rounding."""

from itertools import pairwise

import torch
from timm.models import ResNet, VisionTransformer
from timm.models.vision_transformer import Attention, Mlp
from torch import Tensor, nn
from torch.nn import functional

_SMALL = 4  # pixels of a feature map


def speed_up(network: nn.Module, precision: str) -> None:
    """Rearrange a network in place.

    Args:
        network: From timm, with its weights loaded, and on the device where it will stay.
        precision: `float32`, or `bfloat16` if it will run under autocast.
    """
    network.eval()
    if isinstance(network, ResNet):
        _fold_normalisations(network)
    if precision == "bfloat16":  # or autocast would convert these weights for every batch
        for layer in network.modules():
            if type(layer) in (nn.Conv2d, nn.Linear):
                layer.bfloat16()
    network.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Only in families whose modules call their layers. Others may read a layer's weights themselves.
    for module in list(network.modules()):
        is_in_transformer = isinstance(network, VisionTransformer) and type(module) in (Attention, Mlp)
        for name, layer in list(module.named_children()):
            if isinstance(network, ResNet) and type(layer) is nn.Conv2d and layer.groups == 1:
                setattr(module, name, Convolution(layer))
            elif is_in_transformer and type(layer) is nn.Linear:
                setattr(module, name, Product(layer.weight, layer.bias))


def _fold_normalisations(resnet: ResNet) -> None:
    """Merge each batch normalisation into the convolution before it. A ResNet lists its layers in their order."""
    for module in list(resnet.modules()):
        for (name, layer), (next_name, next_layer) in pairwise(list(module.named_children())):
            if type(layer) is nn.Conv2d and type(next_layer) is nn.BatchNorm2d:
                setattr(module, name, nn.utils.fuse_conv_bn_eval(layer, next_layer))
                setattr(module, next_name, nn.Identity())


class Product(nn.Module):
    """A frozen linear layer. In float32 it uses oneDNN, since PyTorch's default is half as quick on AMD's AVX-512.

    Args:
        matrix: [outputs, inputs].
        bias: [outputs], or None.

    >>> Product(torch.ones(2, 3), None)(torch.ones(1, 3))
    tensor([[3., 3.]])
    """

    def __init__(self, matrix: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.matrix = matrix.detach().contiguous()
        self.bias = matrix.new_zeros(len(matrix)) if bias is None else bias.detach()
        if matrix.is_cpu and matrix.dtype == torch.float32 and torch.backends.mkldnn.is_available():
            self.matrix, self.bias = self.matrix.to_mkldnn(), self.bias.to_mkldnn()

    def forward(self, x: Tensor) -> Tensor:
        if self.matrix.is_mkldnn:
            x = x.to_mkldnn()
        return functional.linear(x, self.matrix, self.bias).to_dense()


class Convolution(nn.Module):
    """A frozen convolution that takes the small maps of a whole batch as one matrix product.

    Images of 32 pixels leave a ResNet's last blocks maps of 2x2 or 1x1. PyTorch's convolution is slow on those, and a
    3x3 kernel mostly multiplies padding.

    Args:
        layer: The convolution. If it is 1x1, it must have no padding.

    >>> layer, x = nn.Conv2d(8, 16, 3, padding=1).requires_grad_(False), torch.rand(5, 8, 2, 2)
    >>> torch.allclose(Convolution(layer)(x), layer(x), atol=1e-5)
    True
    """

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self.layer = layer
        self._products: dict[torch.Size, nn.Module] = {}  # by the shape of a map

    def forward(self, x: Tensor) -> Tensor:
        """[samples, channels, height, width], in and out."""
        maps = x.permute(0, 2, 3, 1)
        if self.layer.kernel_size == (1, 1):  # it reads only these pixels
            maps = maps[:, :: self.layer.stride[0], :: self.layer.stride[1]]
        shape = maps.shape[1:]
        if shape[0] * shape[1] > _SMALL:
            return self.layer(x)
        if shape not in self._products:
            self._products[shape] = self._as_product(shape)
        return self._products[shape](maps.contiguous()).permute(0, 3, 1, 2)

    def _as_product(self, shape: torch.Size) -> nn.Module:
        """The layer for maps of [height, width, channels]."""
        layer = self.layer
        if layer.kernel_size == (1, 1):  # one matrix for every pixel
            return Product(layer.weight.flatten(1), layer.bias)
        # A convolution is linear, so its matrix holds what it makes of each map with a single 1.
        units = torch.eye(shape.numel()).to(layer.weight).view(-1, *shape).permute(0, 3, 1, 2)
        outputs = functional.conv2d(units, layer.weight, None, layer.stride, layer.padding, layer.dilation)
        outputs = outputs.permute(0, 2, 3, 1)
        bias = None if layer.bias is None else layer.bias.expand_as(outputs[0]).flatten()
        return nn.Sequential(nn.Flatten(), Product(outputs.flatten(1).T, bias), nn.Unflatten(1, outputs.shape[1:]))
