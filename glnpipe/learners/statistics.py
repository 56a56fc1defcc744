"""Running statistics: of each feature, of each class, and the linear discriminant that they define."""

import copy
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from glnpipe.learners.base import grown, occurrence, segments
from glnpipe.learners.kernels import aligned, kernel
from glnpipe.learners.state import Stateful
from glnpipe.support.threads import in_parallel, one_blas_thread

_MIN_SHRINKAGE = 0.03  # of an estimated one


@kernel
def _scale(
    x: np.ndarray,
    counted: np.ndarray,
    seen: int,
    moments: np.ndarray,
    units: np.ndarray,
    by_range: bool,
    z: np.ndarray,
    part: slice,  # of the features
) -> None:
    mean, squares, low, high, units = (
        moments[0][part],
        moments[1][part],
        moments[2][part],
        moments[3][part],
        units[part],
    )
    inverse = 1 / units
    for t in range(len(x)):
        row, out = x[t][part], z[t][part]
        if counted[t]:
            seen += 1
            step = 1 / seen
            for d in range(len(row)):  # Welford
                delta = row[d] - mean[d]
                mean[d] += delta * step
                squares[d] += delta * (row[d] - mean[d])
            for d in range(len(row)):
                low[d], high[d] = min(low[d], row[d]), max(high[d], row[d])
            if by_range:
                for d in range(len(row)):
                    units[d] = high[d] - low[d] if high[d] > low[d] else np.inf
            else:
                for d in range(len(row)):
                    units[d] = np.sqrt(squares[d] * step) + 1
            for d in range(len(row)):
                inverse[d] = 1 / units[d]
        for d in range(len(row)):
            out[d] = (row[d] - mean[d]) * inverse[d]


class Scaler(Stateful):
    """`z = (x - mean) / units`, where a feature's unit is its deviation plus 1, or its range so far."""

    learned = "seen", "moments", "units"

    def __init__(self, features: int, by_range: bool) -> None:
        self._by_range, self.seen = by_range, 0
        self.moments = np.repeat([[0], [0], [np.inf], [-np.inf]], features, axis=1)
        self.units = np.ones(features)

    def spreads(self) -> np.ndarray:
        """A unit for each feature: the geometric mean of its deviation and its range, or infinity if it is constant.

        The deviation alone would blow up a feature that is seldom on, and the range alone mute one with long tails.
        """
        _, squares, low, high = self.moments
        return np.where(high > low, np.sqrt(np.sqrt(squares / max(self.seen, 1)) * np.abs(high - low)), np.inf)

    def in_spreads(self, x: np.ndarray) -> np.ndarray:
        return ((x - self.moments[0]) / self.spreads()).astype(np.float32)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Scale by the statistics as they stand."""
        return self.learn(x, np.zeros(len(x), bool))

    def learn(self, x: np.ndarray, counted: np.ndarray | None = None) -> np.ndarray:
        """Scale the samples in order. Each, or each that is `counted`, first updates the statistics."""
        counted, z = np.ones(len(x), bool) if counted is None else counted, aligned(*x.shape)
        moments, units = self.moments.copy(), self.units.copy()

        def work(lines: slice) -> None:  # whole cache lines, so that no result depends on the threads
            _scale(x, counted, self.seen, moments, units, self._by_range, z, slice(64 * lines.start, 64 * lines.stop))

        in_parallel(work, -(-x.shape[1] // 64), cost=8 * x.size)
        if counted.any():
            self.moments, self.units, self.seen = moments, units, self.seen + int(counted.sum())
        return z


@kernel
def _welford(x: np.ndarray, heads: np.ndarray, copies: np.ndarray, counts: np.ndarray, means: np.ndarray) -> np.ndarray:
    residuals = np.empty_like(x)
    for t, head in enumerate(heads):
        counts[head] += copies[t]
        step = copies[t] / counts[head]
        weight = np.sqrt(copies[t] * (1 - step))
        for d in range(x.shape[1]):
            delta = x[t, d] - means[head, d]
            means[head, d] += delta * step
            residuals[t, d] = delta * weight
    return residuals


class ClassMeans(Stateful):
    """The running mean of each class."""

    learned: tuple[str, ...] = "counts", "means"

    def __init__(self, features: int) -> None:
        self.counts = np.zeros(0, np.int64)
        self.means = np.zeros((0, features))

    def upcoming(self, heads: np.ndarray) -> np.ndarray:
        """The count that each sample's class will reach with it."""
        return occurrence(heads, grown(self.counts, heads.max() + 1))

    def update(self, x: np.ndarray, heads: np.ndarray, copies: np.ndarray | int = 1) -> np.ndarray:
        """Add `copies` of each sample. Returns residuals whose outer products add up to the within-class scatter."""
        self.counts, self.means = (grown(array, heads.max(initial=-1) + 1) for array in (self.counts, self.means))
        return _welford(x, heads, np.ones_like(heads) * copies, self.counts, self.means)


class Discriminant(ClassMeans):
    """Streaming linear discriminant analysis, with equal priors.

    Solving is slow, so it happens on a schedule that depends on sample counts alone. The covariance is
    factorised as the stream doubles, and then once in `period` samples. The weights also follow the
    means in between, and closely while a class is new. With a `shrinkage` of None, that and the noise
    in each class's mean are estimated from the covariance. It learns by `follow`: `update` moves only the means.
    """

    learned = (
        *ClassMeans.learned,
        "scatter",
        "factor",
        "units",
        "factorised",
        "dimensions",
        "centre",
        "weights",
        "biases",
        "solved_at",
    )

    def __init__(self, features: int, shrinkage: float | None) -> None:
        super().__init__(features)
        self.shrinkage = shrinkage
        self.period = max(2 * features, 32)
        self.scatter = np.zeros((features, features), np.float32, order="F")  # upper triangle
        self.factor = np.eye(features, dtype=np.float32, order="F")  # Cholesky's, of the covariance in `units`
        self.units, self.factorised = np.ones(features), 0  # and the samples that it was made from
        self.dimensions = 0.0  # in which noise moves a class mean, as the shrunk covariance measures it
        self.centre = np.zeros(features, np.float32)
        self.weights = np.zeros((0, features), np.float32)
        self.biases = np.zeros(0, np.float32)
        self.solved_at = np.zeros(0, np.int64)  # each class's count when its weights were solved with this factor

    @staticmethod
    def memory(features: int) -> int:
        return 20 * features**2

    def follow(
        self, x: np.ndarray, heads: np.ndarray, counted: np.ndarray, units: Callable[[], np.ndarray | float]
    ) -> Iterator[slice]:
        """Learn the samples that are `counted`, and `refresh` in the caller's `units()` whenever that is due.

        Yields each run of rows before it is learned, so that the caller can score it with the weights as they stand.
        """
        ends, residuals = np.zeros(len(x), bool), []
        if counted.any():
            ends[counted] = self._due(heads[counted])
        for rows, is_due in segments(ends):
            yield rows
            residuals.append(self.update(x[rows][counted[rows]], heads[rows][counted[rows]]))
            if rows.stop == len(x) or self._factors(self.counts.sum()):  # a few rows cost as much as many
                self._add_to_scatter(np.concatenate(residuals))
                residuals = []
            if is_due:
                self.refresh(units())

    def _add_to_scatter(self, residuals: np.ndarray) -> None:
        from scipy.linalg.blas import ssyrk

        if len(residuals):
            self.scatter = ssyrk(1.0, residuals.T, 1.0, self.scatter, overwrite_c=True)

    def _due(self, heads: np.ndarray) -> np.ndarray:
        """Whether the weights are to be solved after each of these upcoming samples."""
        seen = self.counts.sum() + np.arange(1, len(heads) + 1)
        return is_power_of_two(self.upcoming(heads)) | self._factors(seen) | (seen % (self.period // 8) == 0)

    def _factors(self, seen: Any) -> np.ndarray:
        early = is_power_of_two(seen) & (seen >= self.period // 64) & (seen < self.period)
        return early | (seen % self.period == 0)

    def refresh(self, units: np.ndarray | float = 1.0, afresh: bool = False) -> None:
        """Solve for the weights, shrinking the covariance towards a sphere in the given `units`."""
        seen: Any = self.counts.sum()
        if afresh or self._factors(seen):
            self.units = np.ones_like(self.units) * units
            self._factorise(seen)
        self._solve(units)

    def _solve(self, units: np.ndarray | float) -> None:
        from scipy.linalg import cho_solve

        # A feature that has since left its units far behind would put its class's mean absurdly far from all samples.
        if (units / 2 > self.units).any() or not len(self.solved_at):
            self.units, self.solved_at = np.maximum(self.units, units / 2), self.solved_at[:0]
            self.centre = self.means.mean(0).astype(np.float32)
        classes = len(self.counts)
        changed = self.counts != grown(self.solved_at, classes)  # the weights of the others still hold
        means = ((self.means[changed] - self.centre) / self.units).astype(np.float32)
        weights = cho_solve((self.factor, False), means.T, check_finite=False).T
        # Noise in a mean adds `dimensions / count` to its squared distances. Forgiving all of it favours rare classes.
        noise = self.dimensions / self.counts[changed] / 2
        self.weights, self.biases = grown(self.weights, classes).copy(), grown(self.biases, classes).copy()
        self.weights[changed], self.biases[changed] = weights / self.units, ((weights * means).sum(1) - noise) / -2
        self.solved_at = self.counts.copy()

    def solved(self, units: np.ndarray | float, x: np.ndarray, heads: np.ndarray, copies: np.ndarray) -> Self:
        """A copy that has learned these samples too, and is up to date, but for the last tenth of the covariance."""
        solved = copy.copy(self)
        solved.counts, solved.means = self.counts.copy(), self.means.copy()
        residuals = solved.update(x, heads, copies)
        if solved.counts.sum() > 1.1 * self.factorised:
            solved.scatter = self.scatter.copy("F")
            solved._add_to_scatter(residuals)
            solved.refresh(units, afresh=True)
        else:
            solved._solve(units)
        return solved

    def _factorise(self, seen: int) -> None:
        from scipy.linalg import cholesky

        scale = (1 / self.units).astype(np.float32)
        covariance = self.scatter * scale
        covariance *= scale[:, None] / np.float32(seen)
        shrinkage = self.shrinkage or _estimated_shrinkage(
            covariance, int(np.count_nonzero(scale)), seen - len(self.counts)
        )
        variance = covariance.diagonal().mean() or 1.0
        covariance *= np.float32(1 - shrinkage)
        covariance[np.diag_indices_from(covariance)] += shrinkage * variance
        self.factorised, self.solved_at = int(seen), self.solved_at[:0]
        with one_blas_thread():
            self.factor = cholesky(covariance, overwrite_a=True, check_finite=False)
        if self.shrinkage is None:
            unexplained = shrinkage * variance / self.factor.diagonal() ** 2  # the sphere's share of each dimension
            self.dimensions = float(np.sum(1 - unexplained) / max(1 - shrinkage, 1e-3))

    def scores(self, x: np.ndarray) -> np.ndarray:
        """Log-likelihoods up to a constant: [samples, classes at the last refresh]."""
        from scipy.linalg.blas import sgemm  # not NumPy's BLAS, which would wait for this one's idle threads

        return sgemm(1.0, self.weights.T, (x - self.centre).T, trans_a=True).T + self.biases

    def margins(self, x: np.ndarray) -> np.ndarray:
        """Each class's score, less that of its strongest rival."""
        scores = self.scores(x)
        return scores - np.take_along_axis(scores, _rivals(scores), 1)

    def margin_slopes(self, sample: np.ndarray) -> np.ndarray:
        """The gradients of `margins` at one sample: [classes, features]."""
        return self.weights - self.weights[_rivals(self.scores(sample[None]))[0]]


def _estimated_shrinkage(upper: np.ndarray, features: int, samples: int) -> float:
    """For the upper triangle of a covariance of so many varying `features`.

    Oracle approximating shrinkage (Chen et al. 2010) suits the covariance itself. Its inverse needs more when samples
    are few for their features, unless a few directions hold most of the variance, and would swell the sphere.
    """
    diagonal = upper.diagonal().astype(float)
    trace, squares = diagonal.sum(), 2 * np.einsum("ij,ij->j", upper, upper).sum(dtype=float) - diagonal @ diagonal
    spherical = trace**2 / max(features, 1)
    if squares <= spherical:
        return 1.0
    oracle = (squares + trace**2) / ((samples + 1) * (squares - spherical))
    sphere_weight = features * (1 - np.sqrt(squares) / trace) ** 2  # in samples
    return float(np.clip(max(oracle, sphere_weight / (sphere_weight + samples + 1)), _MIN_SHRINKAGE, 1))


def _rivals(scores: np.ndarray) -> np.ndarray:
    """For each sample and class, the best other class. A class that is alone is its own rival."""
    if scores.shape[1] == 1:
        return np.zeros(scores.shape, np.int64)
    best = scores.argmax(1, keepdims=True)
    is_best = np.arange(scores.shape[1]) == best
    second = np.where(is_best, -np.inf, scores).argmax(1, keepdims=True)
    return np.where(is_best, second, best)


def is_power_of_two(n: np.ndarray) -> np.ndarray:
    return n & (n - 1) == 0
