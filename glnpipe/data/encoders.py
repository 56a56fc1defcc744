"""Frozen encoders. Constructors are cheap: torch is imported, and weights are loaded, on first use."""

import functools
import inspect
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field, validate_call

from glnpipe.data.sources.base import existing
from glnpipe.support.device import quickest_precision, resolve_device
from glnpipe.support.errors import UserError

if TYPE_CHECKING:
    import torch

Size = Annotated[int, Field(ge=1, le=1024)]
Precision = Literal["auto", "float32", "bfloat16"]
State = dict[str, "torch.Tensor"]

_CIFAR_MEAN, _CIFAR_DEVIATION = (0.4914, 0.4822, 0.4465), (0.2471, 0.2435, 0.2616)
_PIXELS_AT_ONCE = 2**18  # on a CPU, where more would take the network's activations out of the cache


class Encoder:
    """Turns a batch into features. This one only flattens it; subclasses override `__call__`.

    Args:
        image_size: The side of the square to which images are resized. By default they keep their size.

    >>> Encoder()(np.zeros((5, 8, 8, 3))).shape
    (5, 192)
    """

    image_size: int | None = None  # what images of mixed sizes are to be read at
    trained_on: str | None = None
    precision = "float32"
    # One pass may give several kinds of features, which are then cached together.
    joint_outputs: tuple[str, ...] = ("x",)
    chosen_output = "x"  # the one that `__call__` gives
    output_setting: str | None = None  # the setting that chooses it, and changes nothing else

    @validate_call
    def __init__(self, *, image_size: Size | None = None) -> None:
        self.image_size = image_size

    def fingerprint(self) -> str:
        """Covers whatever changes the features, other than the code, the settings and the files that they name."""
        return ""

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        """Images [n, height, width, channels] in 0..1, or features [n, d], to features [n, d]."""
        if batch.ndim == 4 and self.image_size and batch.shape[1:3] != (self.image_size,) * 2:
            batch = _resized(batch, self.image_size).permute(0, 2, 3, 1).numpy()
        return batch.reshape(len(batch), -1)

    def all_outputs(self, batch: np.ndarray) -> list[np.ndarray]:
        """The features for each of `joint_outputs`, which have one width."""
        return [self(batch)]


def _resized(images: np.ndarray, size: int, device: str = "cpu") -> torch.Tensor:
    import torch

    x = torch.from_numpy(images).to(device).permute(0, 3, 1, 2)
    if x.shape[2:] == (size, size):
        return x
    return torch.nn.functional.interpolate(x, (size, size), mode="bicubic", antialias=True)


class Timm(Encoder):
    """The pooled output of any timm model.

    Args:
        model: Its name in timm.
        image_size: The side of the square to which images are resized. With None, the model's own.
        weights: A file with a state dict. With None, the pretrained weights are downloaded.
        precision: Of its products. `auto` is bfloat16 on a processor that has it, and otherwise float32.
        device: Where it runs.
    """

    @validate_call
    def __init__(
        self,
        *,
        model: str,
        image_size: Size | None,
        weights: str | None,
        precision: Precision = "float32",
        device: str = "auto",
    ) -> None:
        self.model, self.size, self.device = model, image_size, device
        self.precision = quickest_precision(device) if precision == "auto" else precision
        self.weights = existing(Path(weights).expanduser(), "encoder.weights") if weights else None
        tags = {"in1k": "ImageNet-1k", "in21k": "ImageNet-21k", "in22k": "ImageNet-22k", "lvd142m": "LVD-142M"}
        if not weights:
            self.trained_on = ", ".join(name for tag, name in tags.items() if tag in model) or None

    @property
    def image_size(self) -> int:  # type: ignore[override]
        return self.size or self.network.pretrained_cfg["input_size"][-1]

    @functools.cached_property
    def network(self) -> Any:
        import timm

        from glnpipe.data.quick_layers import speed_up

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        options: dict[str, Any] = {}
        try:
            if self.size and getattr(timm.get_pretrained_cfg(self.model), "fixed_input_size", False):
                options["img_size"] = self.size
            network = timm.create_model(self.model, pretrained=not self.weights, num_classes=0, **options)
        except Exception as error:  # the hub's client raises many kinds
            raise UserError(
                f"Cannot load the timm model {self.model} ({str(error).strip().splitlines()[0]}). "
                "Check its name and the network, or pass a file as encoder.weights."
            ) from error
        self._check(network.eval())
        if self.weights:
            try:
                state = timm.models.load_state_dict(str(self.weights), weights_only=True)
                state = self._fit(network, state)
                if missing := network.load_state_dict(state, strict=False).missing_keys:
                    raise KeyError(f"it has no {missing[0]}")
            except Exception as error:
                raise UserError(
                    f"{self.weights} is no plain state dict of {self.model} ({' '.join(str(error).split())[:120]}). "
                    "Objects are not unpickled: save model.state_dict() of that architecture."
                ) from error
        self.device = resolve_device(self.device)
        speed_up(network.to(self.device), self.precision)
        return network

    def _check(self, network: Any) -> None:
        import torch

        channels, _, own_size = network.pretrained_cfg["input_size"]
        size = self.size or own_size
        try:
            with torch.no_grad():
                network(torch.zeros(1, channels, size, size))
        except (RuntimeError, AssertionError, ValueError) as error:
            raise UserError(
                f"{self.model} cannot encode images of {size} pixels ({' '.join(str(error).split())[:120]}). "
                f"Set encoder.image_size nearer to its own, which is {own_size}."
            ) from error

    def _fit(self, network: Any, state: State) -> State:
        """A user's weights, made to fit the network.

        timm has a filter for each family of models, which among other things resamples a transformer's position
        embeddings to the image size.
        """
        convert = getattr(inspect.getmodule(network), "checkpoint_filter_fn", None)
        return convert(state, network) if convert else state

    def _features(self, x: torch.Tensor) -> torch.Tensor:
        return self.network(x)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return self._forward(batch)

    def _forward(self, batch: np.ndarray) -> np.ndarray:
        if batch.ndim != 4 or batch.shape[3] not in (1, 3):
            raise UserError("This encoder takes grey or RGB images, and the data set has none. Use encoder=none.")
        if batch.min() < 0 or batch.max() > 1:
            raise UserError("This encoder takes pixels from 0 to 1. Save the images as uint8, or scale them.")
        import torch

        config = self.network.pretrained_cfg
        mean, deviation = (torch.tensor(config[key], device=self.device).view(3, 1, 1) for key in ("mean", "std"))
        at_once = max(_PIXELS_AT_ONCE // self.image_size**2, 1) if self.device == "cpu" else len(batch)
        features = []
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):  # as on a CPU
            for start in range(0, len(batch), at_once):
                images = (_resized(batch[start : start + at_once], self.image_size, self.device) - mean) / deviation
                with torch.autocast(images.device.type, torch.bfloat16, enabled=self.precision == "bfloat16"):
                    features.append(self._features(images))
            return torch.cat(features).float().cpu().numpy()


class ResNet50(Timm):
    """Block 3 max-pooled to 2x1, or block 4 to 1x1: 2,048 values either way. One pass gives both.

    Args:
        block: The one to give. The other arguments are as in `Timm`.
    """

    @validate_call
    def __init__(
        self,
        *,
        block: Literal[3, 4],
        model: str,
        image_size: Size,
        weights: str | None,
        precision: Precision = "float32",
        device: str = "auto",
    ) -> None:
        super().__init__(model=model, image_size=image_size, weights=weights, precision=precision, device=device)
        self.block = block
        if type(self) is ResNet50:  # in a subclass, the block may change more
            self.joint_outputs, self.chosen_output, self.output_setting = ("block3", "block4"), f"block{block}", "block"

    def _check(self, network: Any) -> None:
        import timm

        if not isinstance(network, timm.models.ResNet):
            raise UserError(f"encoder.model={self.model} is no ResNet. Use encoder=timm for it.")
        super()._check(network)

    def _fit(self, network: Any, state: State) -> State:
        import torch

        if state["conv1.weight"].shape[-1] == 3:  # the layout for CIFAR that the thesis used
            network.conv1 = torch.nn.Conv2d(3, 64, 3, padding=1, bias=False)
            network.pretrained_cfg = network.pretrained_cfg | {"mean": _CIFAR_MEAN, "std": _CIFAR_DEVIATION}
            if len(state.get("fc.weight", ())) == 10:
                self.trained_on = "CIFAR-10 (judging by the layout)"
        return state

    def _features(self, x: torch.Tensor) -> torch.Tensor:
        import torch

        pool = torch.nn.functional.adaptive_max_pool2d
        block3, block4 = self.network.forward_intermediates(x, indices=[3, 4], intermediates_only=True)
        return torch.stack([pool(block3, (2, 1)).flatten(1), pool(block4, 1).flatten(1)], dim=1)

    def __call__(self, batch: np.ndarray) -> np.ndarray:
        return self._forward(batch)[:, self.block - 3]

    def all_outputs(self, batch: np.ndarray) -> list[np.ndarray]:
        if len(self.joint_outputs) == 1:
            return super().all_outputs(batch)
        return list(self._forward(batch).swapaxes(0, 1))
