"""Baselines without gradients."""

import copy
from typing import Annotated, Any

import numpy as np
from pydantic import Field, validate_call

from glnpipe.learners.base import Heads, Learner, grown, segments
from glnpipe.learners.kernels import kernel
from glnpipe.learners.novelty import mahalanobis_angle
from glnpipe.learners.statistics import Discriminant, Scaler, is_power_of_two
from glnpipe.support.threads import in_parallel


class Random(Learner):
    """Guesses uniformly among the classes seen so far."""

    def __init__(self, *, seed: int = 0) -> None:
        self.heads, self._seed, self._rng = Heads(), seed, np.random.default_rng(seed)

    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        _, known = self.heads.add(y)
        return np.where(known > 0, self.heads.labels[(self._rng.random(len(y)) * known).astype(int)], -1)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.random.default_rng([self._seed, len(self.heads), len(x)]).choice(self.heads.labels, len(x))


@kernel
def _nearest_mean(x: np.ndarray, heads: np.ndarray, counts: np.ndarray, means: np.ndarray, units: np.ndarray) -> Any:
    """Minus each sample's squared distance to each mean. A sample then joins its class, if `heads` gives one."""
    scores, inverse = np.zeros((len(x), len(means))), 1 / units
    for t in range(len(x)):
        for head in range(len(means)):
            distance = 0.0
            for d in range(x.shape[1]):
                distance += ((x[t, d] - means[head, d]) * inverse[d]) ** 2
            scores[t, head] = -distance
        if len(heads):
            counts[heads[t]] += 1
            means[heads[t]] += (x[t] - means[heads[t]]) / counts[heads[t]]
    return scores


class NearestMean(Learner):
    """The class whose running mean is nearest.

    Args:
        unit_length: Scale each sample to unit length first.
        standardise: Measure each feature in its running spread. The predictions of `learn` use spreads that are
            renewed on a schedule. False is the published form, which depends on the features' units.
    """

    @validate_call
    def __init__(self, *, unit_length: bool, standardise: bool = False) -> None:
        self.heads, self._unit_length, self._standardise = Heads(), unit_length, standardise

    def _prepared(self, x: np.ndarray) -> np.ndarray:
        return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-30) if self._unit_length else x

    def _units(self) -> np.ndarray:
        return self.scaler.spreads() if self._standardise else np.ones(self.means.shape[1])

    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not self.heads:
            self.scaler, self.units = Scaler(x.shape[1], by_range=True), np.ones(x.shape[1])
            self.counts, self.means = np.zeros(0), np.zeros((0, x.shape[1]))
        x, (heads, known), predicted = self._prepared(x), self.heads.add(y), np.empty(len(y), np.int64)
        self.means, self.counts = grown(self.means, len(self.heads)), grown(self.counts, len(self.heads))
        seen = int(self.counts.sum()) + np.arange(1, len(y) + 1)
        for rows, due in segments(is_power_of_two(seen) | (seen % 256 == 0)):
            scores = _nearest_mean(x[rows], heads[rows], self.counts, self.means, self.units)
            predicted[rows] = self.heads.best(scores, known[rows])
            if self._standardise:
                self.scaler.learn(x[rows])
            if due:
                self.units = self._units()
        return predicted

    def predict(self, x: np.ndarray) -> np.ndarray:
        x, units, predicted = self._prepared(x), self._units(), np.empty(len(x), np.int64)

        def work(rows: slice) -> None:
            nobody = np.empty(0, np.int64)
            predicted[rows] = self.heads.best(_nearest_mean(x[rows], nobody, self.counts, self.means, units))

        in_parallel(work, len(x), cost=len(x) * self.means.size, most=1024)
        return predicted


class StreamingLDA(Learner):
    """Linear discriminant analysis on running means and covariance.

    `predict` solves exactly. The predictions of `learn` use the last scheduled solution.

    Args:
        shrinkage: The share of the covariance that is replaced by a sphere.
        standardise: That sphere is in the features' running spreads. False is the published form, in their own units.
    """

    @validate_call
    def __init__(self, *, shrinkage: Annotated[float, Field(ge=1e-4, le=1)], standardise: bool = False) -> None:
        self.heads, self._shrinkage, self._standardise = Heads(), shrinkage, standardise
        self._solved: Discriminant | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solved": None}

    def memory(self, features: int, classes: int, samples: int) -> int:
        return Discriminant.memory(features)

    def _units(self) -> np.ndarray | float:
        return self.scaler.spreads() if self._standardise else 1.0

    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not self.heads:
            self.discriminant, self.scaler = Discriminant(x.shape[1], self._shrinkage), Scaler(x.shape[1], True)
        heads, _ = self.heads.add(y)
        predicted, self._solved = np.full(len(y), -1), None
        for rows in self.discriminant.follow(x, heads, np.ones(len(x), bool), self._units):
            if len(self.discriminant.biases):
                predicted[rows] = self.heads.best(self.discriminant.scores(x[rows]))
            if self._standardise:
                self.scaler.learn(x[rows])
        return predicted

    def solved(self) -> Discriminant:
        """The exact solution for all samples so far."""
        if not self._solved:
            self._solved = copy.copy(self.discriminant)
            self._solved.refresh(self._units(), afresh=True)
        return self._solved

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.heads.best(self.solved().scores(x))

    def novelty(self, x: np.ndarray) -> np.ndarray:
        return mahalanobis_angle(self.solved(), x)
