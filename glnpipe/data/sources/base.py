"""What every data set provides, and the limits that all are held to."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from glnpipe.support.errors import UserError

Label = int | str

MAX_SAMPLES, MAX_FEATURES, MAX_CLASSES, MAX_VALUE = 10_000_000, 20_000, 1000, 1e12


@dataclass
class Samples:
    labels: list[Label]
    is_test: np.ndarray  # all false if the data set has no test split
    read: Callable[[slice, int | None], np.ndarray]
    """(rows, image size wanted) -> features [n, d], or images [n, height, width, channels] in 0..1."""
    classes: list[Label] | None = None  # the data set's own order of classes; sorted if it has none
    columns: list[str] | None = None  # the features' names
    notes: list[str] = field(default_factory=list)  # a sentence for each thing that was converted or left out
    recipe: dict[str, Any] = field(default_factory=dict)  # plain values that say how to read new samples alike
    is_bundled: bool = False


class Source(ABC):
    """A data set. Building one is quick; `open` does the reading."""

    def fingerprint(self) -> str:
        """Covers any content that is not in a file that a setting names."""
        return ""

    @abstractmethod
    def open(self) -> Samples: ...


def in_memory(x: np.ndarray, labels: list[Label], test: int = 0, scale: float = 1, **fields: Any) -> Samples:
    """Samples from one array, of which the last `test` rows are the test split."""

    def read(rows: slice, image_size: int | None) -> np.ndarray:
        batch = x[rows].astype(np.float32) / np.float32(scale)
        return batch[..., None] if batch.ndim == 3 else batch

    return Samples(labels, np.arange(len(x)) >= len(x) - test, read, **fields)


def natural_order(label: Label) -> tuple[Any, ...]:
    """A key for sorting labels, under which `c2` comes before `c10`."""
    if isinstance(label, int):
        return 0, label
    parts = re.split(r"(\d+)", label)
    return 1, [int(part) if position % 2 else part for position, part in enumerate(parts)], label


def listing(names: Iterable[Any], most: int = 6) -> str:
    """Names for a message, of which no more than `most` are spelled out.

    >>> listing(["a", "b", "c", "d"], most=2)
    "'a', 'b' and 2 more"
    """
    quoted = [repr(name) for name in names]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most:,} more"
    return ", ".join(quoted)


def existing(path: Path, key: str, folder: bool = False) -> Path:
    if not (path.is_dir() if folder else path.is_file()):
        kind = "folder" if folder else "file"
        raise UserError(f"{key}: there is no {kind} {path}. Give the path of an existing {kind}.")
    return path


def check_limit(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise UserError(f"The data set has {count:,} {what}; the limit is {limit:,}. {remedy}")
