"""A layer of solved cells, and the order of its work."""

from typing import Any

import numpy as np

from glnpipe.learners.base import grown, occurrence
from glnpipe.learners.gln.gating import Prototype
from glnpipe.learners.gln.solved import cell
from glnpipe.learners.gln.solved.cell import Linear, Sums
from glnpipe.learners.gln.solved.subspace import Subspace
from glnpipe.learners.kernels import kernel
from glnpipe.learners.state import Stateful
from glnpipe.learners.statistics import is_power_of_two
from glnpipe.support.threads import in_parallel, one_blas_thread

SPREAD = 0.1  # of the prototypes
BLOCK = 2048  # samples that are added to the sums at once
EVERYTHING = -1  # the number of the last cell, which belongs to no neuron, and is sent all samples


class SolvedLayer(Stateful):
    """Corrects LDA's scores with `neurons` random partitions of a subspace, each into so many `regions`.

    The correction is the mean output of a sample's cells. There is none until the `opening` of the stream has fixed
    the subspace.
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

    def _cells(self, h: np.ndarray) -> np.ndarray:
        """The number of the cell that each neuron sends each sample to: [neurons, samples]."""
        return self.gating.locate(h) + self.gating.regions * np.arange(self._neurons)[:, None]

    def _visits(self, h: np.ndarray) -> dict[int, np.ndarray]:
        """The rows of `h` that each cell is sent, by the cell's number."""
        if not len(h):
            return {}
        visits = {EVERYTHING: np.arange(len(h))}
        for cells in self._cells(h):
            visits |= {number: np.flatnonzero(cells == number) for number in np.unique(cells).tolist()}
        return visits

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
        counts, totals, products = self.sums
        if (new := heads.max() + 1 - counts.shape[1]) > 0:
            counts, totals = np.pad(counts, [(0, 0), (0, new)]), np.pad(totals, [(0, 0), (0, new), (0, 0)])
        self.sums, visits = Sums(counts, totals, products), self._visits(h)
        with one_blas_thread():
            for number, rows in visits.items():
                cell.learn(Sums(counts[number], totals[number], products[number]), h[rows], heads[rows])

    def _solve(self) -> Linear:
        """The output of every cell. That of a cell without samples is 0."""
        h, heads = self.subspace(self.waiting_x[: len(self.waiting_x) - self.left_out]), self.waiting_heads
        visits, cells, classes = self._visits(h), len(self.sums.counts) - 1, len(self.counts)

        def up_to_date(number: int) -> Sums:
            counts, totals, products = (part[number].copy() for part in self.sums)
            sums = Sums(grown(counts, classes), grown(totals, classes), products)
            if number in visits:
                cell.learn(sums, h[visits[number]], heads[visits[number]])
            return sums

        weights, biases = np.zeros((cells, classes, h.shape[1]), np.float32), np.zeros((cells, classes), np.float32)
        with one_blas_thread():
            everything = up_to_date(EVERYTHING)
            prior = cell.prior_from(everything)
            usual, usual_size = cell.solve(everything, prior), everything.counts.sum() / self.gating.regions
            for number in range(cells):
                if (sums := up_to_date(number)).counts.any():
                    weights[number], biases[number] = cell.output(sums, prior, usual, usual_size)
        return Linear(weights, biases)

    def outputs(self) -> Linear:
        if self._outputs is None:
            self._outputs = self._solve()
        return self._outputs

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The correction: [samples, classes]."""
        h, (weights, biases) = self.subspace(x), self.outputs()
        cells, total = self._cells(h), np.zeros((len(x), len(self.counts)), np.float32)
        cost = cells.size * weights[0].size
        in_parallel(
            lambda rows: _add_outputs(weights, biases, h[rows], cells[:, rows].copy(), total[rows]), len(x), cost
        )
        return total / self._neurons

    def gradient(self, sample: np.ndarray) -> np.ndarray:
        """Of the correction at one sample: [classes, features]."""
        cells = self._cells(self.subspace(sample[None]))[:, 0]
        return self.outputs().weights[cells].mean(0) @ self.subspace.gradient(sample)


@kernel
def _add_outputs(weights: np.ndarray, biases: np.ndarray, h: np.ndarray, cells: np.ndarray, total: np.ndarray) -> None:
    for own in cells:
        for t in np.argsort(own):  # cell by cell, with its weights in cache
            for c in range(total.shape[1]):
                output = biases[own[t], c]
                for d in range(h.shape[1]):
                    output += weights[own[t], c, d] * h[t, d]
                total[t, c] += output
