"""Keeps the classes in balance when the stream does not."""

from typing import NamedTuple

import numpy as np

from glnpipe.learners.base import grown
from glnpipe.learners.kernels import kernel
from glnpipe.learners.state import Stateful

_WINDOW = 50  # samples for each class, over which recent frequencies are averaged
_GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo 1, spread evenly


class Extended(NamedTuple):
    """A batch with the synthetic samples put in."""

    x: np.ndarray
    heads: np.ndarray
    source: np.ndarray  # the row of the real sample that each is, or follows
    rarity: np.ndarray  # the mean recent frequency, over that of the sample's class


@kernel
def _absorb(x: np.ndarray, centroids: np.ndarray, sizes: np.ndarray) -> int:
    """One step of online k-means: the sample joins the centroid whose scatter it raises least."""
    nearest, least = 0, np.inf
    for k, size in enumerate(sizes):
        distance = np.float32(0)
        for d in range(len(x)):
            distance += (x[d] - centroids[k, d]) * (x[d] - centroids[k, d])
        if distance * size / (size + 1) < least:
            nearest, least = k, distance * size / (size + 1)
    sizes[nearest] += 1
    for d in range(len(x)):
        centroids[nearest, d] += (x[d] - centroids[nearest, d]) / np.float32(sizes[nearest])
    return nearest


@kernel
def _count(recent: np.ndarray, head: int) -> float:
    """Move the frequencies towards `head`, and return its rarity."""
    if not recent[head]:
        recent[head] = (recent.sum() or 1.0) / len(recent)
    step = 1 / (_WINDOW * len(recent))
    recent *= 1 - step
    recent[head] += step
    return recent.mean() / recent[head]


@kernel
def _extend(x: np.ndarray, heads: np.ndarray, known: np.ndarray, held: np.ndarray, state: tuple, out: Extended) -> int:
    recent, centroids, sizes, drawn = state
    n = 0
    for t, head in enumerate(heads):
        for d in range(x.shape[1]):
            out.x[n, d] = x[t, d]
        out.heads[n], out.source[n], out.rarity[n] = head, t, _count(recent[: known[t]], head)
        n += 1
        if held[t] or not sizes.shape[1]:
            continue
        own, rare = _absorb(x[t], centroids[head], sizes[head]), recent[: known[t]].argmin()
        if recent[rare] < recent[head] / 2:
            drawn[rare] += 1
            k = np.searchsorted(np.cumsum(sizes[rare]), drawn[rare] * _GOLDEN % 1 * sizes[rare].sum())
            for d in range(x.shape[1]):
                out.x[n, d] = centroids[rare, k, d] + (x[t, d] - centroids[head, own, d])
            out.heads[n], out.source[n], out.rarity[n] = rare, t, _count(recent[: known[t]], rare)
            n += 1
    return n


class Rehearsal(Stateful):
    """Follows a sample with a synthetic one of the rarest class, if that has lately been under half as frequent.

    A class is summed up by a few running `centroids`. A synthetic sample is one of them, plus the real
    sample's deviation from its own centroid: noise with the data's covariance, at no cost.
    """

    learned = "recent", "centroids", "sizes", "drawn"

    def __init__(self, features: int, centroids: int) -> None:
        self.recent = np.zeros(0)
        self.centroids = np.zeros((0, centroids, features), np.float32)
        self.sizes = np.zeros((0, centroids), np.int64)
        self.drawn = np.zeros(0, np.int64)

    def extend(self, x: np.ndarray, heads: np.ndarray, known: np.ndarray, held: np.ndarray) -> Extended:
        state = tuple(grown(array, known[-1]) for array in (self.recent, self.centroids, self.sizes, self.drawn))
        self.recent, self.centroids, self.sizes, self.drawn = state
        n = 2 * len(x)  # at most
        out = Extended(np.empty((n, x.shape[1]), np.float32), np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n))
        used = _extend(x, heads, known, held, state, out)
        return Extended(*(array[:used] for array in out))
