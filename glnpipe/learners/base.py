"""The contract that every learner keeps."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from glnpipe.learners.state import Stateful, held_bytes


class Learner(ABC):
    """Learns a stream in order, and predicts. `x` is float32 [samples, features]; labels are integers.

    A subclass defines `learn` and `predict`. `glnpipe.check_learner` tests that it keeps this contract.

    >>> class Latest(Learner):
    ...     def learn(self, x, y):
    ...         self.label = y[-1]
    ...     def predict(self, x):
    ...         return np.full(len(x), self.label)
    >>> learner = Latest()
    >>> learner.learn(np.zeros((2, 5), np.float32), np.array([3, 7]))
    >>> learner.predict(np.ones((1, 5), np.float32))
    array([7])
    """

    @abstractmethod
    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray | None:
        """Learn the samples in order.

        Returns the label predicted for each just before it was learned (-1 while no class is known),
        or None if the method has no such prediction.
        """

    @abstractmethod
    def predict(self, x: np.ndarray) -> np.ndarray:
        """The label of each sample. Changes nothing that was learned."""

    def novelty(self, x: np.ndarray) -> np.ndarray:
        """Optional: a number for each sample, higher if its class seems unknown. Changes nothing that was learned."""
        raise NotImplementedError

    def end_phase(self) -> None:  # noqa: B027
        """Called after each phase. Only methods that are defined by phase boundaries override it."""

    def samples_at_once(self, features: int) -> int:
        """The most samples that a run hands over at once."""
        return 2**25 // features

    def memory(self, features: int, classes: int, samples: int) -> int:
        """Roughly the most bytes that a stream of this size will need."""
        return 0

    def state_bytes(self) -> int:
        """The size of everything that the learner holds: arrays, containers, PyTorch modules, fitted models."""
        return held_bytes(self)

    def metrics(self) -> dict[str, float]:
        """Measurements of the learner's own, by name. Called after each phase."""
        return {}


def scores_novelty(learner: Learner) -> bool:
    """Whether a learner has that optional part of the contract."""
    return getattr(type(learner), "novelty", Learner.novelty) is not Learner.novelty


class Heads(Stateful):
    """Numbers the classes 0, 1, ... as their labels first arrive."""

    learned = ("labels",)

    def __init__(self) -> None:
        self.labels = np.empty(0, np.int64)

    def __len__(self) -> int:
        return len(self.labels)

    def add(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The head of each sample, and the number of heads that existed just before it."""
        before = len(self)
        number = {label: head for head, label in enumerate(self.labels.tolist())}
        heads = np.array([number.setdefault(label, len(number)) for label in y.tolist()], np.int64)
        self.labels = np.array(list(number), np.int64)
        return heads, np.maximum.accumulate(np.r_[before, heads[:-1] + 1])

    def best(self, scores: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
        """The label with the top score in each row, among that row's first `known` heads."""
        if known is None:
            return self.labels[scores.argmax(1)]
        scores = np.where(np.arange(scores.shape[1]) < known[:, None], scores, -np.inf)
        return np.where(known > 0, self.best(scores), -1)


def grown(array: np.ndarray, rows: int) -> np.ndarray:
    """`array` with at least `rows` rows; the new ones are zero."""
    if len(array) >= rows:
        return array
    return np.concatenate([array, np.zeros((rows - len(array), *array.shape[1:]), array.dtype)])


def occurrence(heads: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each sample, how many its class has had, itself included, given the `counts` before the batch."""
    order = np.argsort(heads, kind="stable")
    rank = np.empty_like(heads)
    rank[order] = np.arange(len(heads)) - np.searchsorted(heads[order], heads[order])
    return counts[heads] + rank + 1


def segments(ends: np.ndarray) -> Iterator[tuple[slice, bool]]:
    """Cut a batch after each row where `ends` is true; the flag tells whether a piece ends on such a row."""
    start = 0
    for stop in (np.flatnonzero(ends) + 1).tolist():
        yield slice(start, stop), True
        start = stop
    if start < len(ends):
        yield slice(start, len(ends)), False
