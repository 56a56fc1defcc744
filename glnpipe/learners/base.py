"""The contract that every learner keeps."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np


class Learner(ABC):
    """Learns a stream in order, and predicts. `x` is float32 [samples, features]; labels are integers."""

    @abstractmethod
    def learn(self, x: np.ndarray, y: np.ndarray) -> np.ndarray | None:
        """Learn the samples in order.

        Returns the label predicted for each just before it was learned (-1 while no class is known),
        or None if the method has no such prediction.
        """

    @abstractmethod
    def predict(self, x: np.ndarray) -> np.ndarray:
        """The label of each sample. Changes nothing that was learned."""

    def end_phase(self) -> None:  # noqa: B027
        """Called after each phase. Only methods that are defined by phase boundaries override it."""

    def samples_at_once(self, features: int) -> int:
        """The most samples that a run hands over at once."""
        return 2**25 // features

    def memory(self, features: int, classes: int, samples: int) -> int:
        """Roughly the most bytes that a stream of this size will need."""
        return 0

    def state(self) -> dict[str, np.ndarray]:
        """Everything learned, as plain arrays."""
        return dict(arrays(self))

    def state_bytes(self) -> int:
        """The size of everything that the learner holds."""
        return sum(array.nbytes for array in self.state().values())

    def metrics(self) -> dict[str, float]:
        """Measurements of the learner's own, by name. Called after each phase."""
        return {}


class Part:
    """A piece of a learner whose public attributes count as the learner's state."""


def arrays(value: Any, name: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The arrays and numbers in the public attributes of `value` and of its parts, under dotted names."""
    if isinstance(value, np.ndarray | int | float):
        yield name[1:], np.asarray(value)
    elif isinstance(value, list | Learner | Part):
        for key, item in enumerate(value) if isinstance(value, list) else vars(value).items():
            if not str(key).startswith("_"):
                yield from arrays(item, f"{name}.{key}")


def restore(learner: Learner, state: dict[str, np.ndarray]) -> None:
    """Put the output of `arrays` back into a learner that was built with the same settings."""
    for name, array in state.items():
        *path, last = name.split(".")
        owner: Any = learner
        for key in path:
            owner = owner[int(key)] if key.isdigit() else getattr(owner, key)
        setattr(owner, last, array if array.ndim else array.item())


class Heads(Part):
    """Numbers the classes 0, 1, ... as their labels first arrive."""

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
