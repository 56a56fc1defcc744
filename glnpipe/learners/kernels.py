"""Compiled kernels, and the arrays that they work on."""

import contextlib
import functools
import math
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.registry import cpu_target

from glnpipe.support.code import code_digest
from glnpipe.support.files import cache_root, digest

PROCESSOR = cpu_target.target_context.codegen().magic_tuple()  # what Numba compiles for: system, model, features
_KEEP_UNUSED = 14 * 24 * 3600  # seconds

# Sums may be vectorised, but a loop always adds in the same order, so results repeat bit for bit.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz", "nnan"}, "error_model": "numpy"}

# Once it has freed an array this large, glibc keeps smaller ones for reuse, and need not fault their pages in anew.
np.empty(2**25 - 2**16, np.uint8)


@functools.cache
def _cache_folder(module: str, *settings: object) -> Path | None:
    """Where a module's compiled code is kept, or None if that cannot be written.

    Numba notices a change only in a kernel's own file, and numbers its files without a lock. So each version of
    the code that the module reaches, on each kind of processor, has its own folder.
    """
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or cache_root() / "compiled") / "glnpipe"
    folder = root / digest([code_digest(module), settings, PROCESSOR, numba.__version__])
    try:
        is_new = not folder.exists()
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
    except OSError:
        return None
    if is_new:
        for other in root.iterdir():
            with contextlib.suppress(OSError):  # another process may be deleting it too
                if other.stat().st_mtime < time.time() - _KEEP_UNUSED:
                    shutil.rmtree(other)
    return folder


def compiled(decorator: Callable[..., Any], function: Callable[..., Any], *settings: object) -> Any:
    """Apply one of Numba's decorators, and keep the code on disk. `settings` are the values in a closure."""
    folder = _cache_folder(function.__module__, *settings)
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(folder)  # Numba reads it here alone; others' code is not affected
    try:
        return decorator(cache=folder is not None)(function)
    finally:
        config.CACHE_DIR = usual


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call."""
    return compiled(functools.partial(numba.njit, **_OPTIONS), function)


def inner(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and so can be spared reference counting. Its callers inline it."""
    return compiled(functools.partial(numba.njit, _nrt=False, forceinline=True, **_OPTIONS), function)


def aligned(*shape: int, dtype: type = np.float32, make: Any = np.empty) -> np.ndarray:
    """An array that starts on a cache line, which NumPy's own do not."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = make(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)
