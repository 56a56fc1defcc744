"""Baselines without gradients."""

import copy
from typing import Annotated, Any

import numpy as np
from pydantic import Field, validate_call

from glnpipe.learners.base import Heads, Learner, grown, segments
from glnpipe.learners.kernels import kernel
from glnpipe.learners.statistics import Discriminant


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
def _nearest_mean(x: np.ndarray, heads: np.ndarray, counts: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Minus each sample's squared distance to each mean. A sample then joins its class, if `heads` gives one."""
    scores = np.zeros((len(x), len(means)))
    for t in range(len(x)):
        for head in range(len(means)):
            distance = 0.0
            for d in range(x.shape[1]):
                distance += (x[t, d] - means[head, d]) ** 2
            scores[t, head] = -distance
        if len(heads):
            counts[heads[t]] += 1
            means[heads[t]] += (x[t] - means[heads[t]]) / counts[heads[t]]
    return scores


class NearestMean(Learner):
    """The class whose running mean is nearest, optionally after scaling each sample to unit length."""

    @validate_call
    def __init__(self, *, unit_length: bool) -> None:
        self.heads, self._unit_length = Heads(), unit_length
        self.counts, self.means = np.zeros(0), np.zeros((0, 0))

    def _scores(self, x: np.ndarray, heads: np.ndarray) -> np.ndarray:
        if self._unit_length:
            x = x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-30)
        return _nearest_mean(x, heads, self.counts, self.means)

    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        heads, known = self.heads.add(y)
        self.means = grown(self.means.reshape(len(self.counts), x.shape[1]), len(self.heads))
        self.counts = grown(self.counts, len(self.heads))
        return self.heads.best(self._scores(x, heads), known)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.heads.best(self._scores(x, np.empty(0, np.int64)))


class StreamingLDA(Learner):
    """Linear discriminant analysis on running means and covariance.

    `predict` solves exactly. The predictions of `learn` use the last scheduled solution.
    """

    @validate_call
    def __init__(self, *, shrinkage: Annotated[float, Field(ge=1e-4, le=1)]) -> None:
        self.heads, self._shrinkage = Heads(), shrinkage
        self._solved: Discriminant | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solved": None}

    def memory(self, features: int, classes: int, samples: int) -> int:
        return Discriminant.memory(features)

    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not self.heads:
            self.discriminant = Discriminant(x.shape[1], self._shrinkage)
        heads, _ = self.heads.add(y)
        predicted, self._solved = np.full(len(y), -1), None
        for rows, due in segments(self.discriminant.due(heads)):
            if len(self.discriminant.biases):
                predicted[rows] = self.heads.best(self.discriminant.scores(x[rows]))
            self.discriminant.update(x[rows], heads[rows])
            if due:
                self.discriminant.refresh()
        return predicted

    def predict(self, x: np.ndarray) -> np.ndarray:
        if not self._solved:
            self._solved = copy.copy(self.discriminant)
            self._solved.refresh(afresh=True)
        return self.heads.best(self._solved.scores(x))
