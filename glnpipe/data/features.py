"""A data set as an encoder sees it: encoded once, then read from the cache."""

import functools
import inspect
import json
import re
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from glnpipe.config.schema import Component
from glnpipe.data.encoders import Encoder
from glnpipe.data.eviction import make_room, mark_used
from glnpipe.data.sources.base import (
    MAX_CLASSES,
    MAX_FEATURES,
    MAX_SAMPLES,
    MAX_VALUE,
    Label,
    Samples,
    Source,
    check_limit,
)
from glnpipe.support.console import progress
from glnpipe.support.errors import UserError
from glnpipe.support.files import atomic, cache_root, digest, file_digest

_VERSION = 1  # raise it with any change to how bundled data sets are read or bundled encoders encode


def _identity(component: Component, content: str) -> list[Any]:
    """What decides a component's output. Files count by content, and a user's own code by its source."""
    options = {key: value for key, value in component.options.items() if key not in ("path", "test_path", "weights")}
    if component.target.startswith("glnpipe."):
        return [component.target, options, content]
    return [component.target, component.options, content, file_digest(Path(inspect.getfile(component.load())))]


def _naturally(label: Label) -> tuple[Any, ...]:
    parts = re.split(r"(\d+)", str(label))
    return (0, label) if isinstance(label, int) else (1, [int(p) if i % 2 else p for i, p in enumerate(parts)], label)


class Features:
    """Labels are known at once, so that settings can be checked before `x` starts the long encoding.

    `key` spares a second process from reading the files again to find it.
    """

    def __init__(self, dataset: Component, encoder: Component, device: str = "auto", key: str | None = None) -> None:
        self._dataset, self._encoder_config, self._device = dataset, encoder, device
        self.key = key or digest(
            [_VERSION, _identity(dataset, self._source.fingerprint()), _identity(encoder, self._encoder.fingerprint())]
        )
        self._directory = cache_root() / "features" / self.key
        self._x: np.ndarray | None = None
        if not self._load():
            self._index()

    @functools.cached_property
    def _source(self) -> Source:
        return self._dataset.build("dataset")

    @functools.cached_property
    def _encoder(self) -> Encoder:
        return self._encoder_config.build("encoder", device=self._device)

    def _load(self) -> bool:
        """Read the cache; false if the entry is missing or damaged."""
        try:
            about = json.loads((self._directory / "about.json").read_bytes())
            y, is_test, x = (np.load(self._directory / f"{name}.npy", mmap_mode="r") for name in ("y", "is_test", "x"))
        except (OSError, ValueError, EOFError):
            return False
        mark_used(self._directory)
        self.y, self.is_test, self._x = np.array(y), np.array(is_test), np.asarray(x)
        self.classes: list[Label] = about["classes"]
        self.trained_on: str | None = about["trained_on"]
        self.columns: list[str] | None = about["columns"]
        self.sample_shape: list[int] = about["sample_shape"]
        self.width = x.shape[1]
        return True

    def _index(self) -> None:
        self._samples: Samples = self._source.open()
        labels = self._samples.labels
        check_limit(len(labels), MAX_SAMPLES, "samples", "Use a part of it.")
        self.classes = self._samples.classes or sorted(set(labels), key=_naturally)
        check_limit(len(self.classes), MAX_CLASSES, "classes", "Check that the labels are classes, not ids or amounts.")
        if len(self.classes) < 2:
            raise UserError(f"The data set needs two classes or more; it has {self.classes}. Check dataset.path.")
        index = {label: number for number, label in enumerate(self.classes)}
        self.y, self.is_test = np.array([index[label] for label in labels]), self._samples.is_test
        first = self._samples.read(slice(0, 1), self._encoder.image_size)
        self.sample_shape, self.width = list(first.shape[1:]), self._encoder(first).shape[1]
        self.trained_on = self._encoder.trained_on
        self.columns = self._samples.columns if type(self._encoder) is Encoder else None
        check_limit(self.width, MAX_FEATURES, "features", "Use an encoder, or a smaller encoder.image_size.")

    @property
    def x(self) -> np.ndarray:
        """float32 [samples, width], mapped from disk."""
        if self._x is None:
            with FileLock(self._directory.with_suffix(".lock")):
                if not self._load():
                    self._encode()
                    self._load()
            del self._samples, self._encoder
        assert self._x is not None
        return self._x

    def _encode(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)  # what a killed encoding left
        shape = len(self.y), self.width
        make_room(self._directory.parent, needed := 4 * shape[0] * shape[1])
        if needed > shutil.disk_usage(self._directory.parent).free:
            raise UserError(
                f"The features need {needed / 1e9:.1f} GB in {cache_root()}. Free space, or set GLNPIPE_CACHE."
            )
        with (
            atomic(self._directory / "x.npy") as scratch,
            scratch.open("wb") as file,
            progress(f"Encoding {self._dataset.name}", shape[0]) as advance,
        ):
            np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
            for rows, batch in self._samples.batches(128, self._encoder.image_size):
                x = np.asarray(self._encoder(batch), "<f4")
                if len(bad := np.argwhere(~(np.abs(x) <= MAX_VALUE))):
                    raise UserError(
                        f"Feature {bad[0, 1]} of sample {rows.start + bad[0, 0]} is {x[tuple(bad[0])]}. "
                        f"Features must be numbers within ±{MAX_VALUE:.0e}: mend or remove that sample."
                    )
                file.write(x.tobytes())
                advance(len(x))
            np.save(self._directory / "y.npy", self.y)
            np.save(self._directory / "is_test.npy", self.is_test)
            about = {name: getattr(self, name) for name in ("classes", "trained_on", "sample_shape", "columns")}
            (self._directory / "about.json").write_text(json.dumps(about))
