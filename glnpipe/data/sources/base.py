"""What every data set provides, and the limits that all are held to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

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

    def batches(self, size: int, image_size: int | None) -> Iterator[tuple[slice, np.ndarray]]:
        for start in range(0, len(self.labels), size):
            rows = slice(start, start + size)
            yield rows, self.read(rows, image_size)


class Source(ABC):
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes whenever the content does. Quick, next to `open`."""

    @abstractmethod
    def open(self) -> Samples: ...


def in_memory(x: np.ndarray, labels: list[Label], test: int = 0, scale: float = 1) -> Samples:
    """Samples from one array, of which the last `test` rows are the test split."""

    def read(rows: slice, image_size: int | None) -> np.ndarray:
        batch = x[rows].astype(np.float32) / np.float32(scale)
        return batch[..., None] if batch.ndim == 3 else batch

    return Samples(labels, np.arange(len(x)) >= len(x) - test, read)


def existing(path: Path, key: str, folder: bool = False) -> Path:
    if not (path.is_dir() if folder else path.is_file()):
        kind = "folder" if folder else "file"
        raise UserError(f"{key}: there is no {kind} {path}. Give the path of an existing {kind}.")
    return path


def check_limit(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise UserError(f"The data set has {count:,} {what}; the limit is {limit:,}. {remedy}")
