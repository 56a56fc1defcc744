"""The order of a solved layer's work: cell by cell, each with all its samples. Threads take a `part` of the cells."""

from typing import NamedTuple

import numpy as np

from glnpipe.learners.gln.fast.vectors import dots
from glnpipe.learners.gln.solved import cell
from glnpipe.learners.gln.solved.cell import Linear, Prior, Sums
from glnpipe.learners.kernels import kernel


class Visits(NamedTuple):
    """Samples, sorted by the cells that they are sent to."""

    h: np.ndarray  # [samples, rank]
    order: np.ndarray  # cell i is sent the rows `order[bounds[i]:bounds[i + 1]]`
    bounds: np.ndarray  # [cells + 1]


@kernel
def _rows(visits: Visits, number: int) -> np.ndarray:
    return visits.order[visits.bounds[number] : visits.bounds[number + 1]]


@kernel
def learn(sums: Sums, visits: Visits, heads: np.ndarray, part: slice) -> None:
    for number in range(part.start, part.stop):
        own = Sums(sums.counts[number], sums.totals[number], sums.scatter[number])
        cell.learn(own, visits.h, heads, _rows(visits, number))


@kernel
def up_to_date(sums: Sums, waiting: Visits, heads: np.ndarray, classes: int, number: int) -> Sums:
    """A copy of one cell's sums, which has room for all `classes`, and has learned the `waiting` samples."""
    _, known, rank = sums.totals.shape
    own = Sums(np.zeros(classes, np.float32), np.zeros((classes, rank), np.float32), sums.scatter[number].copy())
    for c in range(known):
        own.counts[c] = sums.counts[number, c]
        for d in range(rank):
            own.totals[c, d] = sums.totals[number, c, d]
    cell.learn(own, waiting.h, heads, _rows(waiting, number))
    return own


@kernel
def solve(
    sums: Sums,
    waiting: Visits,
    heads: np.ndarray,
    prior: Prior,
    usual: Linear,
    usual_size: float,
    out: Linear,
    part: slice,
) -> None:
    """Write the output of each cell that has samples."""
    for number in range(part.start, part.stop):
        own = up_to_date(sums, waiting, heads, len(prior.means), number)
        if own.counts.any():
            cell.output(own, prior, usual, usual_size, Linear(out.weights[number], out.biases[number]))


@kernel
def add_outputs(outputs: Linear, visits: Visits, total: np.ndarray) -> None:
    """Add the scores of each sample's cells to `total` [samples, classes]."""
    scores = np.empty_like(total)
    for number in range(len(outputs.biases)):
        rows = _rows(visits, number)
        dots(outputs.weights[number], visits.h[None], rows, scores)
        for t in rows:
            for c in range(total.shape[1]):
                total[t, c] += scores[t, c] + outputs.biases[number, c]
