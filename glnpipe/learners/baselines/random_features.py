"""Linear classifiers on a fixed random embedding. Only its scaling depends on the order of the samples."""

import copy
from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, validate_call
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.blas import ssyrk

from glnpipe.learners.base import Heads, Learner, grown
from glnpipe.learners.statistics import Scaler

_BLOCK = 1024  # samples that are embedded at once
_LIMIT = 5  # of a standardised feature, which may have barely varied in the first block


class RandomFeatures(Learner):
    """Keeps the Gram matrix and the class sums of the embedded samples, and solves when it is asked to predict.

    The embedding of earlier samples must not change. So with `standardise`, the first block of samples sets the
    features' means for good, and a feature's unit is its spread in the block where it first varies. In any case, the
    first block sets one factor for all features, which gives them a variance of 1 on average.
    """

    def __init__(self, width: int, standardise: bool, seed: int) -> None:
        self.heads, self._width, self._standardise, self._seed = Heads(), width, standardise, seed
        self._solved: tuple[RandomFeatures, np.ndarray, np.ndarray] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_solved": None}

    def memory(self, features: int, classes: int, samples: int) -> int:
        return 4 * self._width * (2 * self._width + features + 4 * classes + 3 * _BLOCK)

    @abstractmethod
    def _activate(self, projected: np.ndarray) -> np.ndarray:
        """The embedding, from a sample's products with vectors from N(0, I / features)."""

    @abstractmethod
    def _solve(self, gram: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights [width, classes] and biases. `gram` is an upper triangle, and may be overwritten."""

    def _build(self, features: int) -> None:
        rng = np.random.default_rng(self._seed)
        self.projection = rng.standard_normal((features, self._width), np.float32) / np.float32(features**0.5)
        self.gram = np.zeros((self._width, self._width), np.float32, order="F")
        self.sums, self.counts = np.zeros((0, self._width)), np.zeros(0)
        self.waiting_x, self.waiting_heads = np.zeros((0, features), np.float32), np.zeros(0, np.int64)

    def _fit_scale(self, x: np.ndarray) -> None:
        is_first = not self.counts.any()
        if is_first:
            self.centre = x.mean(0, float) if self._standardise else np.zeros(x.shape[1])
            self.units = np.full(x.shape[1], np.inf if self._standardise else 1.0)
        if np.isinf(self.units).any():  # those features have lain at their centre so far, where any unit gives 0
            scaler = Scaler(x.shape[1], by_range=True)
            scaler.learn(x if is_first else np.r_[x, self.centre[None].astype(np.float32)])
            self.units = np.where(np.isinf(self.units), scaler.spreads(), self.units)
        if is_first:
            self.deviation = float(np.std((x - self.centre) / self.units)) or 1.0

    def embed(self, x: np.ndarray) -> np.ndarray:
        z = ((x - self.centre) / (self.units * self.deviation)).astype(np.float32)
        return self._activate((z.clip(-_LIMIT, _LIMIT) if self._standardise else z) @ self.projection)

    def _add(self, x: np.ndarray, heads: np.ndarray) -> None:
        self._fit_scale(x)
        members, embedded = np.equal.outer(np.arange(len(self.heads)), heads), self.embed(x)
        self.sums = grown(self.sums, len(self.heads)) + members.astype(np.float32) @ embedded
        self.counts = grown(self.counts, len(self.heads)) + members.sum(1)
        self.gram = ssyrk(1.0, embedded.T, 1.0, self.gram, overwrite_c=True)

    def learn(self, x: np.ndarray, y: np.ndarray) -> None:
        if not self.heads:
            self._build(x.shape[1])
        x, heads = np.r_[self.waiting_x, x], np.r_[self.waiting_heads, self.heads.add(y)[0]]
        while len(x) >= _BLOCK:
            self._add(x[:_BLOCK], heads[:_BLOCK])
            x, heads = x[_BLOCK:], heads[_BLOCK:]
        self.waiting_x, self.waiting_heads, self._solved = x.copy(), heads.copy(), None

    def predict(self, x: np.ndarray) -> np.ndarray:
        if not self._solved:
            up_to_date = copy.copy(self)  # which learns the waiting samples too
            up_to_date.gram = self.gram.copy("F")
            if len(self.waiting_x):
                up_to_date._add(self.waiting_x, self.waiting_heads)
            self._solved = up_to_date, *self._solve(up_to_date.gram, up_to_date.sums, up_to_date.counts)
            del up_to_date.gram  # from here on, the copy only embeds
        up_to_date, weights, biases = self._solved
        blocks = (x[start : start + _BLOCK] for start in range(0, len(x), _BLOCK))
        scores = [up_to_date.embed(block) @ weights + biases for block in blocks]
        return self.heads.best(np.concatenate(scores))


def _ridge_solve(upper: np.ndarray, ridge: float, targets: np.ndarray) -> np.ndarray:
    """`ridge` is in units of the mean of the diagonal."""
    upper[np.diag_indices_from(upper)] += ridge * (max(upper.diagonal().mean(), 0) or 1.0)
    factor = cho_factor(upper, overwrite_a=True, check_finite=False)
    return cho_solve(factor, targets.T.astype(np.float32), check_finite=False)


class RanPAC(RandomFeatures):
    """Ridge regression on the ReLU of a random projection (McDonnell et al. 2023, without its adapters).

    Args:
        projections: The width of the embedding.
        ridge: In units of the mean of the Gram matrix's diagonal.
        standardise: See `RandomFeatures`. False is the published form, on raw features.
    """

    @validate_call
    def __init__(
        self, *, projections: PositiveInt, ridge: Annotated[float, Field(ge=1e-3)], standardise: bool, seed: int = 0
    ) -> None:
        super().__init__(projections, standardise, seed)
        self._ridge = ridge

    def _activate(self, projected: np.ndarray) -> np.ndarray:
        return np.maximum(projected, 0)

    def _solve(self, gram: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _ridge_solve(gram, self._ridge, sums), np.zeros(len(sums), np.float32)


class RanDumb(RandomFeatures):
    """LDA on random Fourier features of an RBF kernel (Prabhu et al. 2024).

    Args:
        projections: The width of the embedding.
        gamma: Of the kernel, in units of 1 / (features * their variance in the first block).
        ridge: Added to the covariance, in units of the mean of its diagonal.
        standardise: See `RandomFeatures`. False is the published form, on raw features.
    """

    @validate_call
    def __init__(
        self,
        *,
        projections: PositiveInt,
        gamma: PositiveFloat,
        ridge: Annotated[float, Field(ge=1e-2)],
        standardise: bool,
        seed: int = 0,
    ) -> None:
        super().__init__(projections, standardise, seed)
        self._gamma, self._ridge = gamma, ridge

    def _activate(self, projected: np.ndarray) -> np.ndarray:
        phases = np.random.default_rng([self._seed, 1]).random(self._width, np.float32) * np.float32(2 * np.pi)
        return np.cos(np.float32((2 * self._gamma) ** 0.5) * projected + phases)

    def _solve(self, gram: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, total = sums / counts[:, None], gram.diagonal().mean()
        scatter = ssyrk(-1.0, (sums / np.sqrt(counts)[:, None]).astype(np.float32).T, 1.0, gram, overwrite_c=True)
        scatter[np.diag_indices_from(scatter)] += 1e-3 * total  # covers the subtraction's rounding
        weights = _ridge_solve(scatter, self._ridge, means)
        return weights, np.einsum("cw,wc->c", means, weights) / -2
