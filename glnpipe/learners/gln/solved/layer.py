"""A layer of solved cells: their gates, their sums, and when they are solved."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from glnpipe.learners.base import grown, occurrence
from glnpipe.learners.gln.fast.vectors import LINE
from glnpipe.learners.gln.gating import Prototype
from glnpipe.learners.gln.solved import cell, lapack, visit
from glnpipe.learners.gln.solved.cell import Linear, Sums
from glnpipe.learners.gln.solved.subspace import Subspace
from glnpipe.learners.gln.solved.visit import Visits
from glnpipe.learners.kernels import aligned
from glnpipe.learners.state import Stateful
from glnpipe.learners.statistics import is_power_of_two
from glnpipe.support.threads import in_parallel, one_blas_thread

SPREAD = 0.1  # of the prototypes
BLOCK = 2048  # samples that are added to the sums at once
_PIECE = 2048  # the most samples that a thread scores at once


class SolvedLayer(Stateful):
    """Corrects LDA's scores with `neurons` random partitions of a subspace, each into so many `regions`.

    The correction is the mean output of a sample's cells. There is none until the `opening` of the stream has fixed
    the subspace. One more cell, the last, belongs to no neuron, and is sent all samples.
    """

    learned = "subspace", "sums", "waiting_x", "waiting_heads", "counts", "left_out"

    def __init__(self, features: int, neurons: int, regions: int, rank: int, seed: int) -> None:
        self.subspace, self.opening = Subspace(features, rank, seed), min(max(4 * features, 128), BLOCK)
        self.gating, self._neurons = Prototype(prototypes=regions, spread=SPREAD), neurons
        self.gating.build(self.subspace.rank, neurons, np.random.default_rng([seed, 2**16]))  # apart from the network's
        self.sums = self._no_sums(cells=0)
        self.waiting_x, self.waiting_heads = np.zeros((0, features), np.float32), np.zeros(0, np.int64)
        self.counts = np.zeros(0, np.int64)  # of each class
        self.left_out = 0  # the latest waiting samples, which the solution may lack
        self._outputs: Linear | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_outputs": None}

    @staticmethod
    def bytes_needed(features: int, neurons: int, regions: int, rank: int, classes: int) -> int:
        rank = min(rank, features)
        return neurons * regions * rank * (2 * rank + 8 * classes) + 16 * BLOCK * features

    @property
    def is_open(self) -> bool:
        return len(self.sums.counts) > 0

    def _no_sums(self, cells: int) -> Sums:
        rank = self.subspace.rank
        shapes = (cells, 0), (cells, 0, rank), (cells, rank * (rank + 1) // 2)
        return Sums(*(np.zeros(shape, np.float32) for shape in shapes))

    def _visits(self, h: np.ndarray, regions: np.ndarray) -> Visits:
        """For samples that are sent to these `regions` [neurons, samples]."""
        regions = np.pad(regions, [(0, 1), (0, 0)])  # the last cell is region 0 of one more neuron
        cells = regions + self.gating.regions * np.arange(len(regions))[:, None]
        sizes = np.bincount(cells.ravel(), minlength=len(self.sums.counts))
        return Visits(h, np.argsort(regions, axis=1, kind="stable").ravel(), np.r_[0, np.cumsum(sizes)])

    def learn(self, x: np.ndarray, heads: np.ndarray) -> None:
        """Samples wait until they fill a block, so that no sum depends on how they were handed over."""
        if not len(x):
            return
        self.left_out += len(x)
        if len(due := np.flatnonzero(self._due(heads))):
            self.left_out, self._outputs = len(x) - 1 - int(due[-1]), None
        self.counts = grown(self.counts, heads.max() + 1) + np.bincount(heads, minlength=len(self.counts))
        x, heads = np.r_[self.waiting_x, x], np.r_[self.waiting_heads, heads]
        if not self.is_open and len(x) >= self.opening:
            self.subspace.fit(x[: self.opening])
            self.sums = self._no_sums(cells=self._neurons * self.gating.regions + 1)
        while len(x) >= BLOCK:
            self._add(self.subspace(x[:BLOCK]), heads[:BLOCK])
            x, heads = x[BLOCK:].copy(), heads[BLOCK:]
        self.waiting_x, self.waiting_heads = x, heads

    def _due(self, heads: np.ndarray) -> np.ndarray:
        """Whether the solution is out of date after each of these upcoming samples.

        It may lack the last 3% of the stream, up to 127 samples and half of a class. That spares a caller who
        predicts after every sample.
        """
        seen = self.counts.sum() + np.arange(1, len(heads) + 1)
        period = np.clip(2 ** np.log2(seen).astype(int) // 32, 1, 128)
        return (seen % period == 0) | is_power_of_two(occurrence(heads, grown(self.counts, heads.max() + 1)))

    def _add(self, h: np.ndarray, heads: np.ndarray) -> None:
        counts, totals, scatter = self.sums
        if (new := heads.max() + 1 - counts.shape[1]) > 0:
            counts, totals = np.pad(counts, [(0, 0), (0, new)]), np.pad(totals, [(0, 0), (0, new), (0, 0)])
        self.sums = Sums(counts, totals, scatter)
        self._share_out(partial(visit.learn, self.sums, self._visits(h, self.gating.locate(h)), heads), len(counts))

    def _solve(self) -> Linear:
        """The output of every neuron's cells. That of a cell without samples is 0."""
        h = self.subspace(self.waiting_x[: len(self.waiting_x) - self.left_out])
        waiting = self._visits(h, self.gating.locate(h) if len(h) else np.zeros((self._neurons, 0), np.int16))
        heads, cells, classes = self.waiting_heads, len(self.sums.counts) - 1, len(self.counts)
        lapack.link()
        with one_blas_thread():
            everything = visit.up_to_date(self.sums, waiting, heads, classes, cells)
            prior = cell.prior_from(everything)
            usual, usual_size = cell.solve(everything, prior), everything.counts.sum() / self.gating.regions
        width = -(-self.subspace.rank // LINE) * LINE  # as `dots` needs it
        out = Linear(aligned(cells, classes, width, make=np.zeros), np.zeros((cells, classes), np.float32))
        self._share_out(partial(visit.solve, self.sums, waiting, heads, prior, usual, usual_size, out), cells)
        return out

    def _share_out(self, work: Callable[[slice], None], cells: int) -> None:
        """Each cell is the work of one thread, so that no result depends on their number."""

        def alone(part: slice) -> None:
            with one_blas_thread():
                work(part)

        lapack.link()
        in_parallel(alone, cells, cost=cells * self.subspace.rank**2 * len(self.counts))

    def outputs(self) -> Linear:
        if self._outputs is None:
            self._outputs = self._solve()
        return self._outputs

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The correction: [samples, classes]."""
        h, outputs, total = self.subspace(x), self.outputs(), np.zeros((len(x), len(self.counts)), np.float32)
        regions, padded = self.gating.locate(h), np.pad(h, [(0, 0), (0, outputs.weights.shape[2] - h.shape[1])])

        def work(rows: slice) -> None:
            visit.add_outputs(outputs, self._visits(padded[rows], regions[:, rows]), total[rows])

        in_parallel(work, len(x), cost=regions.size * outputs.weights[0].size, most=_PIECE)
        return total / self._neurons

    def gradient(self, sample: np.ndarray) -> np.ndarray:
        """Of the correction at one sample: [classes, features]."""
        cells = self.gating.locate(self.subspace(sample[None]))[:, 0] + self.gating.regions * np.arange(self._neurons)
        return self.outputs().weights[cells, :, : self.subspace.rank].mean(0) @ self.subspace.gradient(sample)
