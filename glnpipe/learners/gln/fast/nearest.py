"""For each sample, the nearest point in each of many sets.

The nearest point p to z has the largest `p.z + offset`, where the offset is `-|p|^2 / 2`. The products come from a
matrix product, whose rounding varies with the batch. Near-ties are therefore settled by `dot`, which always rounds
alike, so that the answer does not.
"""

from typing import NamedTuple

import numpy as np

from glnpipe.learners.kernels import inner, kernel

EMPTY = -np.inf  # the offset of a place that holds no point


class Comparison(NamedTuple):
    """Samples, sets of points, and their approximate products."""

    z: np.ndarray  # [samples, features]
    points: np.ndarray  # [sets, size, features]
    offsets: np.ndarray  # [sets, size]
    products: np.ndarray  # [samples, sets * size], or larger
    slack: np.ndarray  # [samples]: how far off the difference of two products may be


@inner
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for d in range(len(a)):
        total += a[d] * b[d]
    return np.float64(total)


@kernel
def lengths(z: np.ndarray) -> np.ndarray:
    return np.sqrt(np.array([dot(z[t], z[t]) for t in range(len(z))]))


@inner
def nearest(compared: Comparison, t: int, j: int) -> int:
    """The nearest point of set j to sample t: the best of those whose scores are within the slack of the top one."""
    offsets = compared.offsets[j]
    products, top = compared.products[t, j * len(offsets) :], -np.inf
    for p in range(len(offsets)):
        top = max(top, products[p] + offsets[p])
    floor, candidates, best, best_score = top - compared.slack[t], 0, 0, -np.inf
    for p in range(len(offsets)):
        if products[p] + offsets[p] >= floor:
            candidates, best = candidates + 1, max(best, p)
    if candidates == 1:
        return best
    for p in range(best, -1, -1):  # so that the first of equals wins
        if products[p] + offsets[p] >= floor:
            score = dot(compared.points[j, p], compared.z[t]) + offsets[p]
            if score >= best_score:
                best, best_score = p, score
    return best


@inner
def all_nearest(compared: Comparison, out: np.ndarray) -> None:
    """Fill `out` [sets, samples]."""
    for j in range(out.shape[0]):
        for t in range(out.shape[1]):
            out[j, t] = nearest(compared, t, j)


@inner
def adopt(compared: Comparison, t: int, j: int, place: int) -> None:
    """Make sample t a point of set j, and mend its products with later samples."""
    z = compared.z
    for d in range(z.shape[1]):
        compared.points[j, place, d] = z[t, d]
    compared.offsets[j, place] = dot(z[t], z[t]) / -2
    for later in range(t + 1, len(z)):
        compared.products[later, j * compared.offsets.shape[1] + place] = dot(z[t], z[later])
