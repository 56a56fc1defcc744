"""Reuses the products of test samples, which are scored again after every phase.

Meanwhile only the scaler has moved, so the samples have changed by a common shift and a small remainder.
The shift's products take one row. A random prototype's product with the remainder is a small Gaussian
error, like a rounding, so it joins the slack, and `nearest` finds the same regions as it would afresh.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from glnpipe.learners.gln.nearest import DEVIATIONS, lengths
from glnpipe.learners.kernels import kernel

_LIMIT = 5 * 2**26  # bytes for a layer
_WORTH_IT = 0.05  # the largest remainder, against the samples' length, whose near-ties cost less than new products

Comparison = tuple[np.ndarray, np.ndarray]  # products, and each sample's slack


class _Earlier(NamedTuple):
    z: np.ndarray
    products: np.ndarray
    slack: np.ndarray


def room(features: int, prototypes: int) -> int:
    """The bytes that a layer may keep: none where new products are about as quick."""
    return _LIMIT if features >= 512 and prototypes >= 1000 else 0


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


class Recall:
    """Keeps the first products that fit in `size` bytes. Dropping old ones would drop each just before its reuse."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[Hashable, _Earlier] = {}

    def compare(
        self, z: np.ndarray, afresh: Callable[[np.ndarray], Comparison], spread: float, key: Hashable
    ) -> Comparison:
        """As `afresh(z)`, for prototypes whose values have the deviation `spread`. Any samples may share a `key`."""
        if not self._size or len(z) < 64:
            return afresh(z)
        earlier = self._kept.get(key)
        if earlier and len(earlier.z) == len(z):
            shift, remainders = _moved(z, earlier.z)
            if remainders.mean() < _WORTH_IT * lengths(z[:16]).mean():
                moved, slack = afresh(shift[None])
                slack = np.hypot(earlier.slack, np.hypot(slack, DEVIATIONS * np.sqrt(2) * spread * remainders))
                columns = min(moved.shape[1], earlier.products.shape[1])  # either may be padded
                return earlier.products[:, :columns] + moved[0, :columns], slack
        products, slack = afresh(z)
        others = sum(kept.z.nbytes + kept.products.nbytes for name, kept in self._kept.copy().items() if name != key)
        if others + z.nbytes + products.nbytes <= self._size:
            self._kept[key] = _Earlier(z.copy(), products, slack)
        return products, slack
