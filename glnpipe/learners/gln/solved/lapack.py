"""Three routines of SciPy's LAPACK, for kernels to call. SciPy's own wrappers would keep other threads waiting.

A symmetric matrix is in LAPACK's rectangular full packed form, which takes half the memory. All arrays are contiguous
float32. Call `link` before any kernel that uses this module.
"""

import functools
from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from glnpipe.learners.kernels import kernel

_N, _U = ord("N"), ord("U")  # "not transposed" and "upper triangle"


def _routine(name: str, arguments: int) -> Any:
    return types.ExternalFunction(f"glnpipe_{name}", types.void(*[types.voidptr] * arguments))


_ssfrk, _spftrf, _spftrs = _routine("ssfrk", 10), _routine("spftrf", 5), _routine("spftrs", 8)


@functools.cache
def link() -> None:
    """Tell compiled code where the routines are. This imports SciPy, which is too slow to do at start-up."""
    for name in ("ssfrk", "spftrf", "spftrs"):
        add_symbol(f"glnpipe_{name}", get_cython_function_address("scipy.linalg.cython_lapack", name))


@kernel
def _int(value: int) -> object:
    """LAPACK takes even a number or a letter by its address."""
    return np.full(1, value, np.int64).ctypes


@kernel
def _float(value: float) -> object:
    return np.full(1, value, np.float32).ctypes


@kernel
def add_products(packed: np.ndarray, rows: np.ndarray) -> None:
    """`packed += rows.T @ rows`."""
    count, rank = _int(rows.shape[0]), _int(rows.shape[1])
    _ssfrk(_int(_N), _int(_U), _int(_N), rank, count, _float(1), rows.ctypes, rank, _float(1), packed.ctypes)


@kernel
def solve_in_place(packed: np.ndarray, rows: np.ndarray) -> None:
    """`rows = rows @ inverse(packed)`. `packed` becomes its own Cholesky factor."""
    count, rank, failed = _int(rows.shape[0]), _int(rows.shape[1]), np.zeros(1, np.int64)
    _spftrf(_int(_N), _int(_U), rank, packed.ctypes, failed.ctypes)
    if failed[0]:
        raise np.linalg.LinAlgError("A solved cell's covariance is not positive definite.")
    _spftrs(_int(_N), _int(_U), rank, count, packed.ctypes, rows.ctypes, rank, failed.ctypes)
