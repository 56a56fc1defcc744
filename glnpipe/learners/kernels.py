"""Compiled kernels, and the arrays that they work on."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from glnpipe.support.files import cache_root

numba.config.CACHE_DIR = numba.config.CACHE_DIR or str(cache_root() / "compiled")  # type: ignore[attr-defined]

# Sums may be vectorised, but a loop always adds in the same order, so results repeat bit for bit.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz", "nnan"}, "error_model": "numpy"}
kernel: Callable[[Callable[..., Any]], Any] = numba.njit(cache=True, **_OPTIONS)
# For kernels that allocate nothing, and so can be spared reference counting.
inner: Callable[[Callable[..., Any]], Any] = numba.njit(cache=True, _nrt=False, **_OPTIONS)  # type: ignore

# Once it has freed an array this large, glibc keeps smaller ones for reuse, and need not fault their pages in anew.
np.empty(2**25 - 2**16, np.uint8)


def aligned(*shape: int, dtype: type = np.float32, make: Any = np.empty) -> np.ndarray:
    """An array that starts on a cache line, which NumPy's own do not."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = make(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
