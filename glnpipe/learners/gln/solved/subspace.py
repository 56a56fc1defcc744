"""The coordinates that all solved cells share."""

import numpy as np

from glnpipe.learners.state import Stateful
from glnpipe.learners.statistics import Scaler
from glnpipe.support.threads import in_parallel, one_blas_thread

_LIMIT = 5  # of a scaled feature, which may have barely varied in the first samples
_POWER_STEPS = 4
_PIECE = 256  # samples that are projected at once, and stay in cache meanwhile


class Subspace(Stateful):
    """The first `rank` principal components of some samples, whose features are measured in their spreads.

    With no more features than that, the coordinates are the scaled features. Either way, their variance in those
    samples is 1 on average.
    """

    learned = "centre", "units", "basis"

    def __init__(self, features: int, rank: int, seed: int) -> None:
        self.rank, self._seed = min(rank, features), seed
        self.centre, self.units = np.zeros(features, np.float32), np.ones(features, np.float32)
        self.basis = np.eye(features, self.rank, dtype=np.float32)

    def fit(self, x: np.ndarray) -> None:
        scaler = Scaler(x.shape[1], by_range=True)
        scaler.learn(x)
        self.centre = scaler.moments[0].astype(np.float32)
        self.units = (scaler.spreads() * (scaler.in_spreads(x).std() or 1)).astype(np.float32)
        if self.rank < x.shape[1]:
            self.basis = _principal_axes(self._scaled(x), self.rank, np.random.default_rng(self._seed))
        self.basis = self.basis / np.float32(self(x).std() or 1)

    def _scaled(self, x: np.ndarray) -> np.ndarray:
        return ((x - self.centre) / self.units).clip(-_LIMIT, _LIMIT)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        h, pieces = np.empty((len(x), self.rank), np.float32), range(0, len(x), _PIECE)

        def work(part: slice) -> None:
            with one_blas_thread():  # BLAS rounds otherwise with more, which could change a sample's region
                for rows in (slice(start, start + _PIECE) for start in pieces[part]):
                    h[rows] = self._scaled(x[rows]) @ self.basis

        in_parallel(work, len(pieces), cost=x.size * self.rank)
        return h

    def gradient(self, sample: np.ndarray) -> np.ndarray:
        """Of the coordinates at one sample: [rank, features]."""
        return self.basis.T * (np.abs(self._scaled(sample)) < _LIMIT) / self.units


def _principal_axes(z: np.ndarray, rank: int, rng: np.random.Generator) -> np.ndarray:
    """[features, rank], by orthogonal iteration. An exact answer would cost the cube of the features."""
    axes = rng.standard_normal((z.shape[1], rank), np.float32)
    for _ in range(_POWER_STEPS):
        stretched = z.T @ (z @ axes)
        with one_blas_thread():
            axes, _ = np.linalg.qr(stretched)
    return axes
