"""The cells of one layer, and the memory that they take."""

from typing import Any

import numpy as np

from glnpipe.learners.gln.cell import LOGIT_LIMIT, Batch, Rule
from glnpipe.learners.gln.fast.vectors import LINE
from glnpipe.learners.gln.gating.base import Route
from glnpipe.learners.gln.visit import NO_SLOT, Cells, visit
from glnpipe.learners.kernels import aligned, inner
from glnpipe.learners.state import Stateful
from glnpipe.support.threads import in_parallel

_DENSE_LIMIT = 2**27  # bytes per class, above which rarely visited cells may be relearned and not stored
_RARE = 128  # visits


def padded(inputs: int) -> int:
    """The width of a row of inputs: the constant 1 is added, and then zeros up to a whole cache line."""
    return -(-(inputs + 1) // LINE) * LINE


@inner
def _clip(values: np.ndarray, inputs: np.ndarray, rows: slice) -> None:
    for t in range(rows.start, rows.stop):
        for source in range(len(values)):
            for d in range(values.shape[2]):
                inputs[source, t, d] = min(max(values[source, t, d], -LOGIT_LIMIT), LOGIT_LIMIT)


def as_inputs(values: np.ndarray) -> np.ndarray:
    """Clip [sources, samples, n] values, and append the constant."""
    inputs, n = aligned(*values.shape[:2], padded(values.shape[2])), values.shape[2]
    in_parallel(lambda rows: _clip(values, inputs, rows), values.shape[1], 8 * values.size)
    inputs[..., n], inputs[..., n + 1 :] = 1, 0
    return inputs


def _rare_visits(inputs: int, cells: int, may_relearn: bool) -> int:
    """How many visits a cell may have without being stored."""
    return _RARE if may_relearn and 4 * padded(inputs) * cells > _DENSE_LIMIT else 0


class Layer(Stateful):
    """A cell's weights begin at zero, or as an `average` of its inputs, and are stored from its first visit.

    If the layer is very large and `may_relearn`, a cell is stored only once it is visited often. The layer then
    keeps its past inputs, and relearns a rare cell's few samples when needed, to the same bits.
    """

    learned = "weights", "memory", "slots", "visits", "past", "past_route"

    def __init__(self, inputs: int, neurons: int, regions: int, average: bool, may_relearn: bool) -> None:
        self._start = np.zeros(padded(inputs), np.float32)
        if average:
            self._start[:inputs] = 1 / inputs
        self._rare = _rare_visits(inputs, neurons * regions, may_relearn)
        self.visits = np.zeros((neurons, regions), np.int64)
        self.slots = np.full((neurons, regions), NO_SLOT, np.int64)
        self.weights = self._room = aligned(0, 0, len(self._start))  # weights: the part of _room in use
        self.memory = np.zeros((neurons, regions, 0), np.float32)
        self.past = Batch(aligned(1, 0, len(self._start)), np.zeros((0, 0), np.float32))
        self.past_route = Route.without_restarts(np.zeros((neurons, 0), np.int16))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_room": self._room[:0]}

    @staticmethod
    def bytes_needed(inputs: int, neurons: int, regions: int, may_relearn: bool, classes: int, samples: int) -> int:
        rare = _rare_visits(inputs, neurons * regions, may_relearn)
        share = min(samples / regions / (rare + 1), 1)  # of the cells that are stored, at most
        rows = 1.5 * neurons * regions * classes * share
        if rare:
            rows = rows * share + 2 * samples  # in practice, few cells reach so many visits
        return int(4 * padded(inputs) * rows) + (40 + 8 * classes) * neurons * regions

    def forward(self, batch: Batch, route: Route, rule: Rule, learn: bool) -> np.ndarray:
        """Every neuron's logit, from before each sample's update: [classes, samples, neurons]."""
        (samples, classes), (neurons, regions) = batch.base.shape, self.slots.shape
        stored = self.slots != NO_SLOT
        if learn:
            visited = route.regions + regions * np.arange(neurons)[:, None]
            self.visits += np.bincount(visited.ravel(), minlength=stored.size).reshape(stored.shape)
            new = (self.visits > self._rare) & ~stored
            self.slots[new] = self.weights.shape[1] + np.arange(new.sum())
        self._reserve(classes, int(self.slots.max()) + 1)
        past = self.past._replace(base=np.zeros((len(self.past.heads), classes), np.float32))
        cells = Cells(self._room, self.memory, self.slots, stored, self._start, past, self.past_route)
        out = np.empty((neurons, samples | 1, classes), np.float32)  # rows a power of two apart fight for the cache
        cost, most = 8 * out.size * len(self._start), neurons // 8 if samples > 64 else None  # each call costs too
        in_parallel(lambda part: visit(cells, rule, batch, route, learn, part, out), neurons, cost, most)
        if learn and self._rare:
            inputs = np.concatenate([past.inputs, batch.inputs], axis=1)
            heads, known = np.r_[past.heads, batch.heads], np.r_[past.known, batch.known]
            self.past = Batch(inputs, self.past.base, heads, known, np.r_[past.rates, batch.rates])
            self.past_route = Route.join([self.past_route, route])
        return out[:, :samples].T

    def active(self, route: Route, rule: Rule, classes: int) -> np.ndarray:
        """The weights of the cells on one sample's route, bias included: [classes, neurons, width].

        They are read as the logits of unit inputs, which also serves cells that are not stored.
        """
        width = len(self._start)
        batch = Batch(np.eye(width, dtype=np.float32)[None], np.zeros((width, classes), np.float32))
        route = Route(route.regions.repeat(width, 1), route.restarts.repeat(width, 1))
        return self.forward(batch, route, rule, learn=False).transpose(0, 2, 1)

    def _reserve(self, classes: int, slots: int) -> None:
        """Grow `weights` and `memory`. Room doubles, and costs nothing until it is written to."""
        old = self.weights
        if classes > len(self._room) or slots > self._room.shape[1] or not np.may_share_memory(old, self._room):
            self._room = aligned(2 * classes, min(2 * slots, self.slots.size), len(self._start), make=np.zeros)
            moved = self._room[: len(old), : old.shape[1]]
            in_parallel(lambda part: np.copyto(moved[part], old[part]), len(old), 8 * old.size)
        self.weights = self._room[:classes, :slots]
        if classes > len(old) or not self.memory.flags.writeable:  # joblib may load it read-only
            self.memory = np.pad(self.memory, [(0, 0), (0, 0), (0, classes - len(old))])
        if self._start.any():
            self.weights[len(old) :] = self._start
