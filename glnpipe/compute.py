"""Where arithmetic runs: compiled kernels, CPU threads and the GPU."""

import functools
import math
import os
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from glnpipe.errors import UserError
from glnpipe.files import cache_root

numba.config.CACHE_DIR = numba.config.CACHE_DIR or str(cache_root() / "compiled")  # type: ignore[attr-defined]

# Sums may be vectorised, but a loop always adds in the same order, so results repeat bit for bit.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz", "nnan"}, "error_model": "numpy"}
kernel: Callable[[Callable[..., Any]], Any] = numba.njit(cache=True, **_OPTIONS)
# For kernels that allocate nothing, and so can be spared reference counting.
inner: Callable[[Callable[..., Any]], Any] = numba.njit(cache=True, _nrt=False, **_OPTIONS)  # type: ignore

_WORTH_A_THREAD = 4_000_000  # multiplications

# Once it has freed an array this large, glibc keeps smaller ones for reuse, and need not fault their pages in anew.
np.empty(2**25 - 2**16, np.uint8)


def aligned(*shape: int, dtype: type = np.float32, make: Any = np.empty) -> np.ndarray:
    """An array that starts on a cache line, which NumPy's own do not."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = make(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(threads)


def in_parallel(work: Callable[[slice], object], items: int, cost: int, most: int | None = None) -> None:
    """Call `work` on slices of at most `most` items that cover `range(items)`.

    `cost` is the number of multiplications in all. There are as many threads as BLAS may use, so
    `OMP_NUM_THREADS` and `threadpoolctl` govern both.
    """
    threads = 1
    if cost > _WORTH_A_THREAD:
        threads = min((library.num_threads for library in _blas().lib_controllers), default=1)
    pieces = min(items, threads * -(-items // (threads * (most or items))))
    parts = [slice(*ends) for ends in pairwise(items * piece // pieces for piece in range(pieces + 1))]
    if min(threads, pieces) == 1:
        for part in parts:
            work(part)
        return
    with _blas().limit(limits=1):
        list(_pool(threads, os.getpid()).map(work, parts))


def gather(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`x[rows]`, on all threads."""
    out = np.empty((len(rows), x.shape[1]), x.dtype)
    in_parallel(lambda part: x.take(rows[part], 0, out[part], "clip"), len(rows), cost=8 * out.size)
    return out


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
