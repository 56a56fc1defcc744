"""Which device PyTorch is to use."""

import functools
import shutil

from glnpipe.support.errors import UserError


@functools.cache
def resolve_device(device: str) -> str:
    """Turn `auto` into `cuda` or `cpu`. Machines without an NVIDIA driver are spared importing torch."""
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    if int(device.partition(":")[2] or 0) < torch.cuda.device_count():
        return device.replace("auto", "cuda")
    if device == "auto":
        return "cpu"
    raise UserError(f"device={device}: PyTorch finds no such GPU. Use device=auto or device=cpu.")
