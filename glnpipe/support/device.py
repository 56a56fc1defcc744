"""Which device PyTorch is to use, and in which precision."""

import functools
import shutil
from pathlib import Path

from glnpipe.support.errors import UserError


@functools.cache
def resolve_device(device: str) -> str:
    """Turn `auto` into `cuda` or `cpu`. Machines without an NVIDIA driver are spared importing torch."""
    if _is_plainly_the_cpu(device):
        return "cpu"
    import torch

    if int(device.partition(":")[2] or 0) < torch.cuda.device_count():
        return device.replace("auto", "cuda")
    if device == "auto":
        return "cpu"
    raise UserError(f"device={device}: PyTorch finds no such GPU. Use device=auto or device=cpu.")


def _is_plainly_the_cpu(device: str) -> bool:
    return device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi"))


def quickest_precision(device: str) -> str:
    """bfloat16 on a processor with instructions for it, where it is two or three times as quick; else float32."""
    processor = Path("/proc/cpuinfo")
    if _is_plainly_the_cpu(device) and processor.exists() and "avx512_bf16" in processor.read_text():
        return "bfloat16"
    return "float32"
