"""Sharing arithmetic among CPU threads."""

import functools
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import pairwise

import numpy as np
from threadpoolctl import ThreadpoolController

from glnpipe.support.machine import cores

_WORTH_A_THREAD = 4_000_000  # multiplications


def _blas() -> ThreadpoolController:
    return _find_blas(with_scipy="scipy.linalg.cython_lapack" in sys.modules)


@functools.cache
def _find_blas(with_scipy: bool) -> ThreadpoolController:
    """The search is slow. It is made again once SciPy has been imported, which brings a BLAS of its own."""
    return ThreadpoolController().select(user_api="blas")


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(threads)


def one_blas_thread() -> AbstractContextManager[object]:
    """For small matrices and for factorisations, where BLAS's threads keep waiting for each other.

    On a busy machine, that waiting makes a factorisation 15 times slower.
    """
    return _blas().limit(limits=1)


def in_parallel(work: Callable[[slice], object], items: int, cost: int, most: int | None = None) -> None:
    """Call `work` on slices of at most `most` items that cover `range(items)`.

    `cost` is the number of multiplications in all. There are as many threads as BLAS may use, so
    `OMP_NUM_THREADS` and `threadpoolctl` govern both. Apple's BLAS does not tell, and then there is one for each core.
    """
    threads = 1
    if cost > _WORTH_A_THREAD:
        threads = min([library.num_threads for library in _blas().lib_controllers] or [cores()])
    if not items:
        return
    pieces = min(items, threads * -(-items // (threads * (most or items))))
    parts = [slice(*ends) for ends in pairwise(items * piece // pieces for piece in range(pieces + 1))]
    if min(threads, pieces) == 1:
        for part in parts:
            work(part)
        return
    with one_blas_thread():
        list(_pool(threads, os.getpid()).map(work, parts))


def gather(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`x[rows]`, on all threads."""
    out = np.empty((len(rows), x.shape[1]), x.dtype)
    in_parallel(lambda part: x.take(rows[part], 0, out[part], "clip"), len(rows), cost=8 * out.size)
    return out
