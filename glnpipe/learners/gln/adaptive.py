"""Gatings whose prototypes come from the stream. A cell starts afresh when its prototype is replaced."""

from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, validate_call

from glnpipe.learners.base import grown, occurrence, segments
from glnpipe.learners.gln import nearest
from glnpipe.learners.gln.blocks import Block, most, parts
from glnpipe.learners.gln.gating import Gating, Prototypes
from glnpipe.learners.statistics import ClassMeans
from glnpipe.support.threads import in_parallel


class AdaptiveGating(Gating):
    def build(self, features: int, neurons: int, seed: tuple[int, int], device: str) -> None:
        super().build(features, neurons, seed, device)
        self.prototypes = np.zeros((neurons, self.regions, features), np.float32)
        self.offsets = np.full((neurons, self.regions), -np.inf)
        self.fresh = np.zeros((neurons, self.regions), bool)

    def _block(self, part: slice) -> Block:
        offsets = self.offsets[part]
        longest = np.sqrt(-2 * offsets.min(initial=0, where=offsets > -np.inf))
        return Block(self.prototypes[part], offsets, longest, self._device, from_stream=True)

    def _regions(self, z: np.ndarray) -> np.ndarray:
        if not self._kept:
            self._kept = {part.start: self._block(part) for part in parts(*self.prototypes.shape)}
        return np.concatenate([block.locate(z) for block in self._kept.values()])

    def locate(self, z: np.ndarray, name: int | None = None) -> np.ndarray:
        regions = self._regions(z)
        return np.where(np.take_along_axis(self.fresh, regions, 1), ~regions, regions)

    def _follow(self, z: np.ndarray) -> np.ndarray:
        """As `learn`, for samples that replace no prototype."""
        regions = self._regions(z)
        nearest.claim(regions, self.fresh)
        return regions

    def _adapt(self, z: np.ndarray, assign: Any, by_neuron: tuple[np.ndarray, ...], *common: Any) -> np.ndarray:
        """Run one of the kernels in `nearest` that replace prototypes."""
        out = np.empty((self._neurons, len(z)), np.int16)
        self._kept.clear()

        def work(part: slice) -> None:
            block, own = self._block(part), [array[part] for array in by_neuron]
            assign(*block.compare(z), z, block.prototypes, block.offsets, out[part], *own, *common)

        in_parallel(work, self._neurons, z.size * self.offsets.size, most(self.regions, self._features))
        return out

    def _share(self, head: int) -> tuple[np.ndarray, np.random.Generator]:
        """The [neurons, regions] that a new class takes over, such that all classes hold equally many."""
        rng = np.random.default_rng([*self._seed, head])
        return rng.random(self.offsets.shape) * (head + 1) < 1, rng


class Sampled(AdaptiveGating):
    """Each class puts some of its first `window` samples in the place of earlier classes' prototypes."""

    @validate_call
    def __init__(self, *, prototypes: Prototypes, window: PositiveInt = 100) -> None:
        self.regions, self._window = prototypes, max(window, prototypes)
        self.counts = np.zeros(0, np.int64)

    def build(self, features: int, neurons: int, seed: tuple[int, int], device: str) -> None:
        super().build(features, neurons, seed, device)
        self.owners = np.zeros(self.offsets.shape, np.int64)

    def places(self, head: int) -> np.ndarray:
        """[neurons, window]: the region whose prototype each of a class's first samples becomes, or -1."""
        share, rng = self._share(head)
        places = np.full((self._neurons, self._window), -1)
        places[:, : self.regions] = np.where(share, np.arange(self.regions), -1)
        return rng.permuted(places, axis=1)

    def learn(self, z: np.ndarray, heads: np.ndarray) -> np.ndarray:
        self.counts = grown(self.counts, heads.max() + 1)
        nth = occurrence(heads, self.counts) - 1
        self.counts += np.bincount(heads, minlength=len(self.counts))
        takes = np.full((self._neurons, len(z)), -1)
        for head in np.unique(heads[nth < self._window]):
            rows = (heads == head) & (nth < self._window)
            takes[:, rows] = self.places(head)[:, nth[rows]]
        for t in np.flatnonzero((takes >= 0).any(0)):  # classes that arrive together must not undo each other
            wanted = np.arange(self._neurons), takes[:, t].copy()
            takes[self.owners[wanted] > heads[t], t] = -1
            self.owners[wanted] = np.where(takes[:, t] >= 0, heads[t], self.owners[wanted])
        # Every replacement costs a pass over the rest of its piece, so pieces are short while they happen.
        pieces, busy = [], np.unique(np.flatnonzero((takes >= 0).any(0)) // 128) * 128
        for start, stop in pairwise(np.unique(np.r_[0, busy, busy + 128, len(z)].clip(max=len(z)))):
            rows = slice(start, stop)
            if start in busy:
                pieces.append(self._adapt(z[rows], nearest.assign_sampling, (self.fresh, takes[:, rows].copy())))
            else:
                pieces.append(self._follow(z[rows]))
        return np.concatenate(pieces, axis=1)


class Gaussian(AdaptiveGating):
    """Once a class has `window` samples, it replaces some prototypes with draws from its Gaussian.

    That has the class's running mean, and `spread` times the running deviation within classes.
    """

    @validate_call
    def __init__(self, *, prototypes: Prototypes, window: PositiveInt = 32, spread: PositiveFloat = 0.3) -> None:
        self.regions, self._window, self._spread = prototypes, window, spread

    def build(self, features: int, neurons: int, seed: tuple[int, int], device: str) -> None:
        super().build(features, neurons, seed, device)
        self.classes = ClassMeans(features)
        self.scatter = np.zeros(features)

    def learn(self, z: np.ndarray, heads: np.ndarray) -> np.ndarray:
        pieces = []
        for rows, ripe in segments(self.classes.upcoming(heads) == self._window):
            pieces.append(self._follow(z[rows]))
            self.scatter += np.square(self.classes.update(z[rows], heads[rows])).sum(0, dtype=np.float64)
            if ripe:
                share, rng = self._share(int((self.classes.counts >= self._window).sum()) - 1)
                deviation = self._spread * np.sqrt(self.scatter / self.classes.counts.sum())
                mean = self.classes.means[heads[rows][-1]]
                self.prototypes[share] = rng.normal(mean, deviation, (share.sum(), self._features))
                self.offsets[share] = np.square(self.prototypes[share], dtype=np.float64).sum(1) / -2
                self.fresh |= share
                self._kept.clear()
        return np.concatenate(pieces, axis=1)


class Growing(AdaptiveGating):
    """A sample farther than `threshold` from all of a neuron's prototypes becomes one, up to `prototypes`.

    The default threshold is the running mean distance between consecutive samples. A neuron takes such a
    sample with probability `chance`, and drops a prototype that `patience` samples in a row have passed by.
    """

    @validate_call
    def __init__(
        self,
        *,
        prototypes: Prototypes,
        threshold: PositiveFloat | None = None,
        chance: Annotated[float, Field(gt=0, le=1)] = 0.5,
        patience: PositiveInt = 20_000,
    ) -> None:
        self.regions, self._threshold, self._chance, self._patience = prototypes, threshold, chance, patience
        self.seen, self.travelled = 0, 0.0

    def build(self, features: int, neurons: int, seed: tuple[int, int], device: str) -> None:
        super().build(features, neurons, seed, device)
        self.idle = np.zeros((neurons, self.regions), np.int64)
        self.last = np.zeros(features, np.float32)

    def learn(self, z: np.ndarray, heads: np.ndarray) -> np.ndarray:
        pieces = []
        for piece in np.array_split(z, -(-len(z) // 256)):  # short, as a new prototype costs a pass over it
            steps = nearest.lengths(np.diff(piece, axis=0, prepend=self.last[None]))
            travelled = np.cumsum(np.r_[self.travelled, steps])
            thresholds = travelled[:-1] / np.maximum(self.seen + np.arange(len(piece)) - 1, 1)
            if self._threshold:
                thresholds[:] = self._threshold
            rng = np.random.Generator(np.random.PCG64(self._seed).advance(self.seen * self._neurons))
            allowed = (rng.random((len(piece), self._neurons)) < self._chance).T.copy()
            pieces.append(self._adapt(piece, nearest.assign_growing, (self.idle, allowed), thresholds, self._patience))
            self.seen, self.travelled, self.last = self.seen + len(piece), travelled[-1], piece[-1].copy()
        return np.concatenate(pieces, axis=1)
