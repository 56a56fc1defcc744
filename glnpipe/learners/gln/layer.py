"""The weights of one layer, and the memory that they take."""

from typing import Any

import numpy as np

from glnpipe.learners.base import Part
from glnpipe.learners.gln import cells
from glnpipe.learners.gln.cells import LOGIT_LIMIT, Batch, Rule
from glnpipe.learners.kernels import aligned, kernel
from glnpipe.support.threads import in_parallel

_DENSE_LIMIT = 2**27  # bytes per class, above which rarely visited cells may be rebuilt and not stored
_RARE = 128  # visits


def padded(inputs: int) -> int:
    """The width of a row of inputs: room for the constant 1 and a zero, in whole cache lines."""
    return -(-(inputs + 2) // cells.LINE) * cells.LINE


def as_inputs(values: np.ndarray) -> np.ndarray:
    """Clip [sources, samples, n] values, and append the constant."""
    inputs = aligned(*values.shape[:2], padded(values.shape[2]))
    in_parallel(lambda rows: _clip(values, inputs, rows.start, rows.stop), values.shape[1], cost=8 * values.size)
    return inputs


@kernel
def _clip(values: np.ndarray, inputs: np.ndarray, first: int, stop: int) -> None:
    for source in range(len(values)):
        for t in range(first, stop):
            for d in range(values.shape[2]):
                inputs[source, t, d] = min(max(values[source, t, d], -LOGIT_LIMIT), LOGIT_LIMIT)
            for d in range(values.shape[2], inputs.shape[2]):
                inputs[source, t, d] = d == values.shape[2]


def _rare(inputs: int, count: int, rebuild: bool) -> int:
    """How many visits a cell may have without being stored."""
    return _RARE if rebuild and 4 * padded(inputs) * count > _DENSE_LIMIT else 0


class Layer(Part):
    """A cell gets memory when it is first visited.

    If the layer is very large and may `rebuild`, a cell gets memory only once it is visited often. The
    layer then keeps its inputs, and relearns a rare cell's few samples when needed, to the same bits.
    """

    def __init__(
        self, inputs: int, neurons: int, regions: int, average: bool, saturation: float, decay: float, rebuild: bool
    ) -> None:
        self._start = np.zeros(padded(inputs), np.float32)
        self._start[:inputs] = average / inputs
        self._rule = Rule(self._start, np.float32(saturation), np.float32(decay))
        self.rare = _rare(inputs, neurons * regions, rebuild)
        self.visits = np.zeros((neurons, regions), np.int64)
        self.slots = np.full((neurons, regions), -1, np.int64)
        self.weights = self._room = aligned(0, 0, len(self._start))  # weights: the part of _room in use
        self.past_inputs = np.zeros((1, 0, len(self._start)), np.float32)
        self.past_heads, self.past_known = np.zeros((2, 0), np.int64)
        self.past_rates = np.zeros(0, np.float32)
        self.past_regions = np.zeros((neurons, 0), np.int16)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_room": self._room[:0]}

    @staticmethod
    def memory(inputs: int, neurons: int, regions: int, rebuild: bool, classes: int, samples: int) -> int:
        rare = _rare(inputs, neurons * regions, rebuild)
        share = min(samples / regions / (rare + 1), 1)  # of the cells, at most; in practice, few reach so many visits
        rows = 1.5 * neurons * regions * share ** (2 if rare else 1) * classes + 2 * samples * bool(rare)
        return int(4 * padded(inputs) * rows) + 40 * neurons * regions

    def forward(self, batch: Batch, learn: bool) -> np.ndarray:
        """Every neuron's logit, from before each sample's update: [classes, samples, neurons]."""
        (samples, classes), neurons = batch.base.shape, len(self.slots)
        stored = self.slots >= 0
        if learn:
            cell = np.maximum(batch.regions, ~batch.regions) + np.arange(0, stored.size, stored.shape[1])[:, None]
            self.visits += np.bincount(cell.ravel(), minlength=stored.size).reshape(stored.shape)
            new = (self.visits > self.rare) & ~stored
            self.slots[new] = self.weights.shape[1] + np.arange(new.sum())
        self._reserve(classes, self.slots.max() + 1)
        past = self._past(classes)
        out = np.zeros((neurons, classes, samples | 16), np.float32)  # rows a power of two apart fight for the cache

        def work(part: slice) -> None:
            cells.visit(self._room, self.slots, stored, self._rule, past, batch, learn, part.start, part.stop, out)

        cost = neurons * classes * samples * len(self._start) * 8
        in_parallel(work, neurons, cost=cost, most=2 if samples > 64 else None)
        if learn and self.rare:
            self.past_inputs = np.concatenate([self.past_inputs, batch.inputs], axis=1)
            self.past_heads = np.r_[self.past_heads, batch.heads]
            self.past_known = np.r_[self.past_known, batch.known]
            self.past_rates = np.r_[self.past_rates, batch.rates]
            self.past_regions = np.c_[self.past_regions, batch.regions]
        return out[..., :samples].transpose(1, 2, 0)

    def active(self, regions: np.ndarray, classes: int) -> np.ndarray:
        """The weights of one cell in each neuron, bias included: [classes, neurons, width].

        They are read as the logits of unit inputs, which also serves cells that are not stored.
        """
        width, nothing = len(self._start), np.zeros(0, np.int64)
        inputs, base = np.eye(width, dtype=np.float32)[None], np.zeros((width, classes), np.float32)
        batch = Batch(inputs, base, nothing, nothing, nothing.astype(np.float32), np.repeat(regions[:, None], width, 1))
        return self.forward(batch, learn=False).transpose(0, 2, 1)

    def _past(self, classes: int) -> Batch:
        base = np.zeros((len(self.past_heads), classes), np.float32)
        return Batch(self.past_inputs, base, self.past_heads, self.past_known, self.past_rates, self.past_regions)

    def _reserve(self, classes: int, slots: int) -> None:
        """Grow `weights`. Room doubles, and costs nothing until it is written to."""
        old = self.weights
        if classes > len(self._room) or slots > self._room.shape[1] or not np.may_share_memory(old, self._room):
            self._room = aligned(2 * classes, min(2 * slots, self.slots.size), len(self._start), make=np.zeros)
            self._room[: len(old), : old.shape[1]] = old
        self.weights = self._room[:classes, :slots]
        if self._start.any():
            self.weights[len(old) :] = self._start
