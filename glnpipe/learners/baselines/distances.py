"""Baselines that predict by distance: to stored samples, or under each class's own covariance."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, validate_call
from scipy.linalg import lu_factor, lu_solve

from glnpipe.learners.base import Heads, Learner
from glnpipe.learners.statistics import ClassMeans, Scaler


class Neighbours(Learner):
    """A vote of the `k` nearest samples in a class-balanced buffer. Of classes that tie, the nearest wins.

    Once the `buffer` is full, a sample replaces one of a largest class. If its own is one, it does so as in a
    reservoir, so that each class's share stays uniform over that class's stream.
    """

    @validate_call
    def __init__(self, *, k: PositiveInt, buffer: PositiveInt, standardise: bool, seed: int = 0) -> None:
        self.heads, self._k, self._buffer, self._standardise = Heads(), k, buffer, standardise
        self._rng = np.random.default_rng(seed)
        self.kept: list[list[np.ndarray]] = []  # for each class
        self.offered: list[int] = []

    def memory(self, features: int, classes: int, samples: int) -> int:
        return 8 * features * min(self._buffer, samples)  # `predict` makes a copy

    def learn(self, x: np.ndarray, y: np.ndarray) -> None:
        if not self.heads:
            self.scaler = Scaler(x.shape[1], by_range=True)
        self.scaler.learn(x)
        for sample, head in zip(x, self.heads.add(y)[0], strict=True):
            if head == len(self.kept):
                self.kept.append([])
                self.offered.append(0)
            self.offered[head] += 1
            own, largest = self.kept[head], max(self.kept, key=len)
            if sum(map(len, self.kept)) < self._buffer:
                own.append(sample.copy())
            elif len(own) < len(largest) - 1:
                largest.pop(self._rng.integers(len(largest)))
                own.append(sample.copy())
            elif (place := self._rng.integers(self.offered[head])) < len(own):
                own[place] = sample.copy()

    def predict(self, x: np.ndarray) -> np.ndarray:
        from sklearn.neighbors import NearestNeighbors

        kept = np.array([sample for samples in self.kept for sample in samples])
        heads = np.repeat(np.arange(len(self.kept)), [len(samples) for samples in self.kept])
        if self._standardise:
            x = self.scaler.in_spreads(x)
            for part in np.array_split(kept, len(kept) // 1024 + 1):  # at once, it would take five times the buffer
                part[:] = self.scaler.in_spreads(part)
        search = NearestNeighbors(n_neighbors=min(self._k, len(kept))).fit(kept)
        voters = heads[search.kneighbors(x, return_distance=False)]  # [samples, k], the nearest first
        winners = []
        for row in voters:
            votes = np.bincount(row)
            winners.append(row[votes[row].argmax()])  # the nearest voter whose class has the most votes
        return self.heads.labels[winners]


class FeCAM(Learner):
    """The least Mahalanobis distance under each class's own covariance (Goswami et al. 2023).

    Args:
        diagonal: This many times the mean of a covariance's diagonal is added to it.
        off_diagonal: And likewise off the diagonal. The sum is then scaled to correlations.
        power: Tukey's, to which each feature's size is raised first.
        standardise: Measure each feature in its running spread. False is the published form.
    """

    @validate_call
    def __init__(
        self,
        *,
        diagonal: PositiveFloat,
        off_diagonal: NonNegativeFloat,
        power: Annotated[float, Field(gt=0, le=1)],
        standardise: bool,
    ) -> None:
        self.heads, self._power, self._standardise = Heads(), power, standardise
        self._diagonal, self._off_diagonal = diagonal, off_diagonal
        self.scatters: list[np.ndarray] = []

    def memory(self, features: int, classes: int, samples: int) -> int:
        return features**2 * (4 * classes + 40)

    def _powered(self, x: np.ndarray) -> np.ndarray:
        return np.sign(x) * np.abs(x) ** self._power

    def learn(self, x: np.ndarray, y: np.ndarray) -> None:
        if not self.heads:
            self.scaler, self.classes = Scaler(x.shape[1], by_range=True), ClassMeans(x.shape[1])
        x, (heads, _) = self._powered(x), self.heads.add(y)
        self.scaler.learn(x)
        residuals = self.classes.update(x, heads)
        for head in np.unique(heads):
            if head == len(self.scatters):
                self.scatters.append(np.zeros((x.shape[1], x.shape[1]), np.float32))
            own = residuals[heads == head]
            self.scatters[head] += own.T @ own

    def _correlations(self, covariance: np.ndarray) -> np.ndarray:
        features, trace = len(covariance), np.trace(covariance)
        mean_on, mean_off = trace / features or 1.0, (covariance.sum() - trace) / max(features * (features - 1), 1)
        on = self._diagonal * mean_on
        off = np.clip(self._off_diagonal * mean_off, -on / features / 2, on / 2)  # so that the sum is positive definite
        shrunk = covariance + off
        np.fill_diagonal(shrunk, covariance.diagonal() + on)
        deviations = np.sqrt(shrunk.diagonal())
        return shrunk / np.outer(deviations, deviations)

    def predict(self, x: np.ndarray) -> np.ndarray:
        units = self.scaler.spreads() if self._standardise else np.ones(x.shape[1])
        x, distances = self._powered(x), []
        for mean, scatter in zip(self.classes.means, self.scatters, strict=True):  # correlations need no sample count
            factor = lu_factor(self._correlations(scatter / np.outer(units, units)).astype(np.float32))
            gaps = ((x - mean) / units).astype(np.float32).T
            distances.append((gaps * lu_solve(factor, gaps)).sum(0))
        return self.heads.best(-np.array(distances).T)
