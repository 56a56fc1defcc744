"""From raw samples to what the first layer is given."""

from typing import NamedTuple

import numpy as np

from glnpipe.learners.base import segments
from glnpipe.learners.gln.rehearsal import Rehearsal
from glnpipe.learners.state import Stateful
from glnpipe.learners.statistics import Discriminant, Scaler

_SHRINKAGE = 0.1


class Prepared(NamedTuple):
    z: np.ndarray  # [samples, features]
    base: np.ndarray  # [samples, classes]
    heads: np.ndarray
    known: np.ndarray
    weights: np.ndarray  # of each update
    real: np.ndarray  # false for a synthetic sample


class Inputs(Stateful):
    """Adds synthetic samples to the stream, scales it, and makes the base prediction."""

    learned = "scaler", "rehearsal", "discriminant"

    def __init__(self, features: int, normalise: bool, base: float, balance: bool, centroids: int, warmup: int) -> None:
        self._base, self._balance, self._warmup = base, balance, warmup
        self.scaler = Scaler(features, by_range=normalise)
        self.rehearsal = Rehearsal(features, centroids) if balance or centroids else None
        self.discriminant = Discriminant(features, _SHRINKAGE) if base else None

    def learn(self, x: np.ndarray, heads: np.ndarray, known: np.ndarray) -> Prepared:
        """Each sample is described by what came before it, and then joins the statistics."""
        real, weights = np.ones(len(x), bool), np.ones(len(x))
        if self.rehearsal:
            x, heads, source, rarity = self.rehearsal.extend(x, heads, known)
            real, known, weights = (
                np.diff(source, prepend=-1) > 0,
                known[source],
                rarity if self._balance else np.ones(len(x)),
            )
        seen = self.scaler.seen + np.cumsum(real)
        weights = weights * (seen / (seen + self._warmup))
        if not self.discriminant:
            return Prepared(self.scaler.learn(x, real), self._margins(x, known[-1]), heads, known, weights, real)
        z, base, ends = np.empty_like(x), np.empty((len(x), known[-1]), np.float32), np.zeros(len(x), bool)
        ends[real] = self.discriminant.due(heads[real])
        for rows, due in segments(ends):
            z[rows], base[rows] = self.scaler.learn(x[rows], real[rows]), self._margins(x[rows], known[-1])
            self.discriminant.update(x[rows][real[rows]], heads[rows][real[rows]])
            if due:
                self.discriminant.refresh(self.scaler.units)
        return Prepared(z, base, heads, known, weights, real)

    def describe(self, x: np.ndarray, classes: int) -> Prepared:
        """As `learn`, for samples that are only to be predicted."""
        nothing = np.zeros(0, np.int64)
        return Prepared(self.scaler(x), self._margins(x, classes), nothing, nothing, nothing, nothing)

    def _margins(self, x: np.ndarray, classes: int) -> np.ndarray:
        margins = np.zeros((len(x), classes), np.float32)
        if self.discriminant and len(self.discriminant.biases):
            margins[:, : len(self.discriminant.biases)] = self._base * self.discriminant.margins(x)
        return margins
