"""The order of a layer's work.

A cell depends on its own samples alone. So a batch can be taken cell by cell, with the cell's weights in cache,
and end as it would sample by sample.
"""

from typing import NamedTuple

import numpy as np

from glnpipe.learners.gln.cell import Batch, Cell, Rule, learn, predict
from glnpipe.learners.gln.fast.vectors import GROUP
from glnpipe.learners.gln.gating.base import Route
from glnpipe.learners.kernels import inner, kernel

NO_SLOT = -1


class Cells(NamedTuple):
    """A layer's cells."""

    weights: np.ndarray  # [classes, slots, width]
    memory: np.ndarray  # [neurons, regions, classes]
    slots: np.ndarray  # [neurons, regions]: where a cell's weights are stored, or NO_SLOT
    stored: np.ndarray  # [neurons, regions]: false if the cell must first relearn its samples in `past`
    start: np.ndarray  # [width]: the weights of a new cell
    past: Batch
    past_route: Route


@kernel
def _sort(regions: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort: region r has the rows `order[bounds[r]:bounds[r + 1]]`."""
    bounds = np.zeros(count + 2, np.int64)
    for region in regions:
        bounds[region + 2] += 1
    bounds = np.cumsum(bounds)
    order = np.empty(len(regions), np.int64)
    for t, region in enumerate(regions):
        order[bounds[region + 1]] = t
        bounds[region + 1] += 1
    return order, bounds


@inner
def _restart(cell: Cell, start: np.ndarray) -> None:
    for c in range(len(cell.weights)):
        cell.memory[c] = 0
        for d, value in enumerate(start):
            cell.weights[c, d] = value


@inner
def _train(
    cell: Cell, start: np.ndarray, rule: Rule, batch: Batch, rows: np.ndarray, restarts: np.ndarray, logits: np.ndarray
) -> None:
    """Train one cell from each restart to the next, a few classes at a time."""
    classes, groups, begin = len(cell.weights), -(-len(cell.weights) // GROUP), 0
    for end in range(1, len(rows) + 1):
        if end == len(rows) or restarts[rows[end]]:
            if restarts[rows[begin]]:
                _restart(cell, start)
            for group in range(groups):
                first, stop = classes * group // groups, classes * (group + 1) // groups
                some = Cell(cell.weights[first:stop], cell.memory[first:stop], cell.steps[first:stop], first)
                learn(some, rule, batch, rows[begin:end], logits)
            begin = end


@kernel
def visit(cells: Cells, rule: Rule, batch: Batch, route: Route, learning: bool, part: slice, out: np.ndarray) -> None:
    """Take the batch through `part` of the neurons, and write their logits to `out` [neurons, samples, classes]."""
    classes, regions, past_route = out.shape[2], cells.slots.shape[1], cells.past_route
    steps, unused = np.empty(classes, np.float32), np.empty((len(cells.past.heads), classes), np.float32)
    spare = Cell(np.empty((classes, 1, len(cells.start)), np.float32)[:, 0], np.empty(classes, np.float32), steps, 0)
    for neuron in range(part.start, part.stop):
        order, bounds = _sort(route.regions[neuron], regions)
        past_order, past_bounds = _sort(past_route.regions[neuron], regions)
        for region in np.flatnonzero(np.diff(bounds)):
            rows, slot = order[bounds[region] : bounds[region + 1]], cells.slots[neuron, region]
            cell, afresh = spare, route.restarts[neuron, rows[0]]
            if slot != NO_SLOT and (learning or not afresh):
                cell = Cell(cells.weights[:classes, slot], cells.memory[neuron, region], steps, 0)
            if afresh or not cells.stored[neuron, region]:
                _restart(cell, cells.start)
                history = past_order[past_bounds[region] : past_bounds[region + 1]]
                if not afresh:
                    _train(cell, cells.start, rule, cells.past, history, past_route.restarts[neuron], unused)
            if learning:
                _train(cell, cells.start, rule, batch, rows, route.restarts[neuron], out[neuron])
            else:
                predict(cell.weights, batch, rows, out[neuron])
