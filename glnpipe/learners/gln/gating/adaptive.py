"""Gatings whose prototypes come from the stream. A cell starts afresh when its prototype is replaced."""

from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, validate_call

from glnpipe.learners.base import grown, occurrence, segments
from glnpipe.learners.gln.fast.nearest import EMPTY, Comparison, adopt, dot, lengths, nearest
from glnpipe.learners.gln.fast.points import PointSets, max_sets
from glnpipe.learners.gln.gating.base import Route
from glnpipe.learners.gln.gating.fixed import PointGating, Prototypes
from glnpipe.learners.kernels import inner
from glnpipe.learners.statistics import ClassMeans
from glnpipe.support.threads import in_parallel

NOWHERE = -1  # the place of a sample that becomes no prototype


@inner
def _mark_restarts(route: Route, fresh: np.ndarray) -> None:
    """Mark the first sample that falls to each `fresh` prototype, which then is fresh no more."""
    for j in range(len(fresh)):
        for t, region in enumerate(route.regions[j]):
            route.restarts[j, t], fresh[j, region] = fresh[j, region], False


class AdaptiveGating(PointGating):
    """The nearest prototype. One is `fresh` until a sample that is learned has fallen to it."""

    learned: tuple[str, ...] = "prototypes", "offsets", "fresh"

    def build(self, features: int, neurons: int, rng: np.random.Generator) -> None:
        super().build(features, neurons, rng)
        self.prototypes = np.zeros((neurons, self.regions, features), np.float32)
        self.offsets = np.full((neurons, self.regions), EMPTY)
        self.fresh = np.zeros((neurons, self.regions), bool)

    def _point_sets(self, neurons: slice) -> PointSets:
        return PointSets(self.prototypes[neurons], self.offsets[neurons], are_samples=True)

    def locate(self, z: np.ndarray) -> np.ndarray:
        if not self._kept:
            most = max_sets(self.regions, self._features)
            self._kept = {j: self._point_sets(slice(j, j + most)) for j in range(0, self._neurons, most)}
        z = np.ascontiguousarray(z, np.float32)
        return np.concatenate([sets.nearest(z) for sets in self._kept.values()])

    def route(self, z: np.ndarray) -> Route:
        regions = self.locate(z)
        return Route(regions, np.take_along_axis(self.fresh, regions, 1))

    def _follow_unchanged(self, z: np.ndarray) -> Route:
        """As `follow`, for samples that replace no prototype."""
        route = Route.without_restarts(self.locate(z))
        _mark_restarts(route, self.fresh)
        return route

    def _follow_with(self, kernel: Any, z: np.ndarray, by_neuron: tuple[np.ndarray, ...], *common: Any) -> Route:
        """As `follow`, by a kernel that replaces prototypes."""
        route = Route.without_restarts(np.empty((self._neurons, len(z)), np.int16))
        self._kept.clear()

        def work(part: slice) -> None:
            own_route = Route(route.regions[part], route.restarts[part])
            kernel(self._point_sets(part).compare(z), own_route, *(array[part] for array in by_neuron), *common)

        in_parallel(work, self._neurons, z.size * self.offsets.size, max_sets(self.regions, self._features))
        return route

    def _share(self, head: int) -> tuple[np.ndarray, np.random.Generator]:
        """The [neurons, regions] that a new class takes over, such that all classes hold equally many."""
        rng = np.random.default_rng([*self._seed, head])
        return rng.random(self.offsets.shape) * (head + 1) < 1, rng


@inner
def _sample(compared: Comparison, route: Route, fresh: np.ndarray, places: np.ndarray) -> None:
    """Locate each sample, which then takes over its place [neurons, samples], if it has one."""
    for j in range(len(fresh)):
        for t in range(len(compared.z)):
            route.regions[j, t] = region = nearest(compared, t, j)
            route.restarts[j, t], fresh[j, region] = fresh[j, region], False
            if places[j, t] != NOWHERE:
                adopt(compared, t, j, places[j, t])
                fresh[j, places[j, t]] = True


class Sampled(AdaptiveGating):
    """Each class puts some of its first `window` samples in the place of earlier classes' `prototypes`."""

    learned = *AdaptiveGating.learned, "counts", "owners"

    @validate_call
    def __init__(self, *, prototypes: Prototypes, window: PositiveInt = 100) -> None:
        self.regions, self._window = prototypes, max(window, prototypes)

    def build(self, features: int, neurons: int, rng: np.random.Generator) -> None:
        super().build(features, neurons, rng)
        self.counts, self.owners = np.zeros(0, np.int64), np.zeros(self.offsets.shape, np.int64)

    def places(self, head: int) -> np.ndarray:
        """[neurons, window]: the region whose prototype each of a class's first samples becomes."""
        share, rng = self._share(head)
        places = np.full((self._neurons, self._window), NOWHERE)
        places[:, : self.regions] = np.where(share, np.arange(self.regions), NOWHERE)
        return rng.permuted(places, axis=1)

    def follow(self, z: np.ndarray, y: np.ndarray) -> Route:
        self.counts = grown(self.counts, y.max() + 1)
        nth = occurrence(y, self.counts) - 1
        self.counts += np.bincount(y, minlength=len(self.counts))
        places = np.full((self._neurons, len(z)), NOWHERE)
        for head in np.unique(y[nth < self._window]):
            rows = (y == head) & (nth < self._window)
            places[:, rows] = self.places(head)[:, nth[rows]]
        for t in np.flatnonzero((places != NOWHERE).any(0)):  # classes that arrive together must not undo each other
            wanted = np.arange(self._neurons), places[:, t].copy()
            places[self.owners[wanted] > y[t], t] = NOWHERE
            self.owners[wanted] = np.where(places[:, t] != NOWHERE, y[t], self.owners[wanted])
        # Every replacement costs a pass over the rest of its piece, so pieces are short while they happen.
        routes, busy = [], np.unique(np.flatnonzero((places != NOWHERE).any(0)) // 128) * 128
        for start, stop in pairwise(np.unique(np.r_[0, busy, busy + 128, len(z)].clip(max=len(z)))):
            if start in busy:
                routes.append(self._follow_with(_sample, z[start:stop], (self.fresh, places[:, start:stop].copy())))
            else:
                routes.append(self._follow_unchanged(z[start:stop]))
        return Route.join(routes)


class Gaussian(AdaptiveGating):
    """Once a class has `window` samples, it replaces some `prototypes` with draws from its Gaussian.

    That has the class's running mean, and `spread` times the running deviation within classes.
    """

    learned = *AdaptiveGating.learned, "classes", "scatter"

    @validate_call
    def __init__(self, *, prototypes: Prototypes, window: PositiveInt = 32, spread: PositiveFloat = 0.3) -> None:
        self.regions, self._window, self._spread = prototypes, window, spread

    def build(self, features: int, neurons: int, rng: np.random.Generator) -> None:
        super().build(features, neurons, rng)
        self.classes, self.scatter = ClassMeans(features), np.zeros(features)

    def follow(self, z: np.ndarray, y: np.ndarray) -> Route:
        routes = []
        for rows, has_enough_samples in segments(self.classes.upcoming(y) == self._window):
            routes.append(self._follow_unchanged(z[rows]))
            self.scatter += np.square(self.classes.update(z[rows], y[rows])).sum(0, dtype=np.float64)
            if has_enough_samples:
                share, rng = self._share(int((self.classes.counts >= self._window).sum()) - 1)
                deviation = self._spread * np.sqrt(self.scatter / self.classes.counts.sum())
                mean = self.classes.means[y[rows][-1]]
                self.prototypes[share] = rng.normal(mean, deviation, (share.sum(), self._features))
                self.offsets[share] = np.square(self.prototypes[share], dtype=np.float64).sum(1) / -2
                self.fresh |= share
                self._kept.clear()
        return Route.join(routes)


@inner
def _grow(
    compared: Comparison, route: Route, idle: np.ndarray, allowed: np.ndarray, thresholds: np.ndarray, patience: int
) -> None:
    """Locate each sample. A far one becomes a prototype where `allowed`, and long `idle` prototypes are dropped."""
    z, offsets = compared.z, compared.offsets
    for j in range(len(offsets)):
        for t in range(len(z)):
            region, free = nearest(compared, t, j), offsets[j].argmin()
            if offsets[j, free] == EMPTY and (allowed[j, t] or offsets[j, region] == EMPTY):
                score = dot(compared.points[j, region], z[t]) + offsets[j, region]
                if dot(z[t], z[t]) - 2 * score > thresholds[t] ** 2:
                    adopt(compared, t, j, free)
                    region, route.restarts[j, t] = free, True
            route.regions[j, t] = region
            for r in range(offsets.shape[1]):
                idle[j, r] = 0 if r == region else idle[j, r] + 1
                if idle[j, r] >= patience:
                    offsets[j, r] = EMPTY


class Growing(AdaptiveGating):
    """A sample farther than `threshold` from all of a neuron's prototypes becomes one, up to `prototypes`.

    The default threshold is the running mean distance between consecutive samples. A neuron takes such a
    sample with probability `chance`, and drops a prototype that `patience` samples in a row have passed by.
    """

    learned = *AdaptiveGating.learned, "seen", "travelled", "idle", "last"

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

    def build(self, features: int, neurons: int, rng: np.random.Generator) -> None:
        super().build(features, neurons, rng)
        self.seen, self.travelled = 0, 0.0
        self.idle, self.last = np.zeros((neurons, self.regions), np.int64), np.zeros(features, np.float32)

    def follow(self, z: np.ndarray, y: np.ndarray) -> Route:
        routes = []
        for piece in np.array_split(z, -(-len(z) // 256)):  # short, as a new prototype costs a pass over it
            steps = lengths(np.diff(piece, axis=0, prepend=self.last[None]))
            travelled = np.cumsum(np.r_[self.travelled, steps])
            thresholds = travelled[:-1] / np.maximum(self.seen + np.arange(len(piece)) - 1, 1)
            if self._threshold:
                thresholds[:] = self._threshold
            rng = np.random.Generator(np.random.PCG64(self._seed).advance(self.seen * self._neurons))
            allowed = (rng.random((len(piece), self._neurons)) < self._chance).T.copy()
            routes.append(self._follow_with(_grow, piece, (self.idle, allowed), thresholds, self._patience))
            self.seen, self.travelled, self.last = self.seen + len(piece), travelled[-1], piece[-1].copy()
        return Route.join(routes)
