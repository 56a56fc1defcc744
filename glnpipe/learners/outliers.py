"""Keeps wild values out of a stream, such as a row of -9999, or one in the wrong unit."""

from collections.abc import Callable

import numpy as np

from glnpipe.learners.base import segments
from glnpipe.learners.kernels import kernel
from glnpipe.learners.state import Stateful

OPENING = 32  # the first rows, which can be judged only in hindsight
_FENCE = 2.0  # how far a value may lie outside its feature's usual range, in such ranges
_WILD = 0.5  # and a whole row, as a root mean square over the features


@kernel
def _tame(row: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
    """Clip a row to the fences, and return whether it is wild all the same. A constant feature has no say."""
    total, varying = np.float32(0), 0
    for d in range(len(row)):
        width = high[d] - low[d]
        if width > 0:
            row[d] = min(max(row[d], low[d] - np.float32(_FENCE) * width), high[d] + np.float32(_FENCE) * width)
            total += (max(row[d] - high[d], low[d] - row[d], np.float32(0)) / width) ** 2
            varying += 1
    return bool(total > varying * _WILD**2)


@kernel
def _tame_all(x: np.ndarray, lowest: np.ndarray, highest: np.ndarray, early: int) -> np.ndarray:
    """Each row joins the sorted extremes [places, features]. All but the `early` ones are then tamed by the last."""
    wild = np.zeros(len(x), np.bool_)
    for t in range(len(x)):
        low, high = x[t].copy(), x[t].copy()
        for place in range(len(lowest)):
            _order(lowest[place], low)
            _order(high, highest[place])
        if t >= early:
            wild[t] = _tame(x[t], lowest[-1], highest[-1])
    return wild


@kernel
def _order(smaller: np.ndarray, larger: np.ndarray) -> None:
    for d in range(len(smaller)):
        smaller[d], larger[d] = min(smaller[d], larger[d]), max(smaller[d], larger[d])


class Outliers(Stateful):
    """A feature's usual range leaves out its `count` lowest and `count` highest values so far.

    So once `count` rows of a new kind have come, further ones are usual.
    """

    learned = "lowest", "highest", "seen", "skipped", "opening_x", "opening_y"

    def __init__(self, features: int, count: int) -> None:
        self.lowest = np.full((count + 1, features), np.inf, np.float32)
        self.highest, self.seen, self.skipped = -self.lowest, 0, 0
        self.opening_x, self.opening_y = np.zeros((0, features), np.float32), np.zeros(0, np.int64)

    def feed(self, x: np.ndarray, y: np.ndarray, learn: Callable, guess: Callable, restart: Callable) -> np.ndarray:
        """Pass tamed rows to `learn(x, y)`, and wild ones to `guess(x)`. Returns the predictions of both.

        If the opening turns out to need taming, the learner must `restart()`, and learns it again.
        """
        predicted = np.empty(len(y), np.int64)
        for part, ends_opening in segments(self.seen + np.arange(1, len(y) + 1) == OPENING):
            rows, labels, out = x[part].astype(np.float32, "C"), y[part], predicted[part]
            is_early, self.seen = self.seen < OPENING, self.seen + len(rows)
            wild = _tame_all(rows, self.lowest, self.highest, len(rows) if is_early else 0)
            if is_early:
                self.opening_x, self.opening_y = np.r_[self.opening_x, rows], np.r_[self.opening_y, labels]
            self.skipped += int(wild.sum())
            for run, _ in segments(wild | np.r_[wild[1:], False]):  # a wild row is a run of its own
                out[run] = guess(rows[run]) if wild[run.start] else learn(rows[run], labels[run])
            if ends_opening:
                self._review_opening(learn, restart)
        return predicted

    def _review_opening(self, learn: Callable, restart: Callable) -> None:
        x, y = self.opening_x.copy(), self.opening_y
        wild = np.array([_tame(row, self.lowest[-1], self.highest[-1]) for row in x])
        if (wild.any() or (x != self.opening_x).any()) and not wild.all():
            self.skipped += int(wild.sum())
            restart()
            learn(x[~wild], y[~wild])
        self.opening_x, self.opening_y = x[:0].copy(), y[:0].copy()
