"""What every data set provides, and the limits that all are held to."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from glnpipe.support.errors import UserError
from glnpipe.support.files import is_folder

Label = int | str

MAX_SAMPLES, MAX_FEATURES, MAX_CLASSES, MAX_VALUE = 10_000_000, 20_000, 1000, 1e12
_MOST_LISTED = 6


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


def as_batch(x: np.ndarray, scale: float) -> np.ndarray:
    """`x / scale` as an encoder takes it: float32, and with an axis for channels if it holds images."""
    batch = np.ascontiguousarray(x, np.float32) / np.float32(scale)
    return batch[..., None] if batch.ndim == 3 else batch


def in_memory(x: np.ndarray, labels: list[Label], test: int = 0, scale: float = 1, **fields: Any) -> Samples:
    """Samples from one array, of which the last `test` rows are the test split."""

    def read(rows: slice, image_size: int | None) -> np.ndarray:
        return as_batch(x[rows], scale)

    return Samples(labels, np.arange(len(x)) >= len(x) - test, read, **fields)


def natural_order(label: Label) -> tuple[Any, ...]:
    """A key for sorting labels, under which `c2` comes before `c10`."""
    if isinstance(label, int):
        return 0, label
    parts = re.split(r"(\d+)", label)
    return 1, [int(part) if position % 2 else part for position, part in enumerate(parts)], label


def listing(names: Iterable[Any], quoted: bool = True) -> str:
    """Names for a message, of which only the first few are spelled out.

    >>> listing("abcdefgh")
    "'a', 'b', 'c', 'd', 'e', 'f' and 2 more"
    """
    texts = [repr(name) if quoted else name for name in names]
    if len(texts) > _MOST_LISTED:
        return f"{', '.join(texts[:_MOST_LISTED])} and {len(texts) - _MOST_LISTED:,} more"
    return ", ".join(texts)


def existing(path: Path, key: str, folder: bool = False) -> Path:
    kind = "folder" if folder else "file"
    found = "folder" if is_folder(path) else "file" if path.is_file() else None
    if found != kind:
        problem = f"{path} is a {found}" if found else f"there is no {kind} {path}"
        raise UserError(f"{key}: {problem}. Give the path of an existing {kind}.")
    return path


def check_limit(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise UserError(f"The data set has {count:,} {what}; the limit is {limit:,}. {remedy}")
