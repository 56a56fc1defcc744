"""Reuses the products of test samples, which are scored again after every phase.

Meanwhile only the scaler has moved, so the samples have changed by a common shift and a small remainder.
The shift's products take one row. A random prototype's product with the remainder is a small Gaussian
error, like a rounding, so it joins the slack, and `nearest` finds the same regions as it would afresh.
"""

import threading
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from glnpipe.compute import kernel
from glnpipe.learners.gln.nearest import DEVIATIONS, lengths

_LIMIT = 5 * 2**26  # bytes
_WORTH_IT = 0.05  # the largest remainder, against the samples' length, whose near-ties cost less than new products

Comparison = tuple[np.ndarray, np.ndarray]  # products, and each sample's slack


class _Earlier(NamedTuple):
    z: np.ndarray
    products: np.ndarray
    slack: np.ndarray


_kept: LRUCache[Hashable, _Earlier] = LRUCache(_LIMIT, getsizeof=lambda earlier: sum(part.nbytes for part in earlier))
_lock = threading.Lock()


def pays(samples: int, features: int, prototypes: int) -> bool:
    return samples >= 64 and features >= 512 and prototypes >= 1000


@kernel
def _moved(z: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The common shift, as the first few samples have it, and the length of each one's remainder."""
    shift, remainders = (z[:16] - earlier[:16]).sum(0) / np.float32(len(z[:16])), np.empty(len(z))
    for t in range(len(z)):
        total = np.float32(0)
        for d in range(len(shift)):
            total += (z[t, d] - earlier[t, d] - shift[d]) ** 2
        remainders[t] = np.sqrt(total)
    return shift, remainders


def compare(z: np.ndarray, afresh: Callable[[np.ndarray], Comparison], spread: float, key: Hashable) -> Comparison:
    """As `afresh(z)`, for prototypes whose values have the deviation `spread`.

    `key` must tell prototypes apart. If it confuses samples, that only costs time.
    """
    with _lock:
        earlier = _kept.get((key, z.shape))
    if earlier:
        shift, remainders = _moved(z, earlier.z)
        if remainders.mean() < _WORTH_IT * lengths(z[:16]).mean():
            moved, slack = afresh(shift[None])
            slack = np.hypot(earlier.slack, np.hypot(slack, DEVIATIONS * np.sqrt(2) * spread * remainders))
            columns = min(moved.shape[1], earlier.products.shape[1])  # either may be padded
            return earlier.products[:, :columns] + moved[0, :columns], slack
    products, slack = afresh(z)
    with _lock:
        _kept[key, z.shape] = _Earlier(z.copy(), products, slack)
    return products, slack
