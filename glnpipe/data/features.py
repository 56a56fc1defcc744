"""A data set as an encoder sees it: encoded once, then read from the cache."""

import functools
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from glnpipe.config.component import Component
from glnpipe.data.encoders import Encoder
from glnpipe.data.encoding import About, survey, write_features
from glnpipe.data.eviction import make_room, mark_used
from glnpipe.data.keys import data_key, encoder_key, features_key
from glnpipe.data.sources.arrays import CLASS_ORDER
from glnpipe.data.sources.base import Source
from glnpipe.data.splits import Split
from glnpipe.support.errors import SourceChanged, UserError
from glnpipe.support.files import atomic, cache_root, lock_of
from glnpipe.support.text import count


class Features:
    """Labels are known at once, so that settings can be checked before `x` starts the long encoding.

    Args:
        dataset: The config's `dataset` section.
        encoder: Its `encoder` section.
        device: Where the encoder runs.
        key: The `key` that another process found. It spares reading the files again, while the cache has the entry.

    Attributes:
        classes: The labels, in the data set's order.
        y: Each sample's position in `classes`.
        is_test: Whether each sample is in the data set's own test split.
        digests: Of each sample's features, once they are encoded. Equal samples have equal ones.
        width: The number of features.
        recipe: Plain values that say how to read new samples in the same way.

    >>> from glnpipe.config.component import Component
    >>> digits = Component(name="digits", _target_="glnpipe.data.sources.builtin.Digits")
    >>> features = Features(digits, Component(name="none", _target_="glnpipe.data.encoders.Encoder"))
    >>> len(features.y), features.width, features.classes[:3]
    (1797, 64, [0, 1, 2])
    """

    def __init__(self, dataset: Component, encoder: Component, device: str = "auto", key: str | None = None) -> None:
        self._dataset, self._encoder_config, self._device = dataset, encoder, device
        self.key = key or self._own_key()
        entry, _, self._output = self.key.partition("-")
        self._directory = cache_root() / "features" / entry
        self._x: np.ndarray | None = None
        if not self._load():
            if key and key != self._own_key():
                raise SourceChanged("the data or the encoder changed")
            self._samples = self._source.open()
            self._about, self.y = survey(self._samples, self._encoder)
            self._about.recipe |= {"encoder": encoder_key(encoder, self._encoder), "shape": self._about.sample_shape}
            self.is_test = self._samples.is_test
        about = self._about
        self.classes, self.width, self.sample_shape = about.classes, about.width, about.sample_shape
        self.columns, self.trained_on, self.recipe = about.columns, about.trained_on, about.recipe

    @property
    def x(self) -> np.ndarray:
        """float32 [samples, width], mapped from disk."""
        self.encode()
        assert self._x is not None
        return self._x

    def encode(self) -> None:
        """Do the long work now, unless the cache has the features."""
        if self._x is None:
            with lock_of(self._directory.parent, f"{self._directory.name}.lock"):
                if not self._load():
                    self._write_entry()
                    self._load()
            del self._samples, self._encoder

    def describe(self, split: Split) -> list[str]:
        """A line on what was read and how `split` divides it, and one on anything converted or left out.

        There are none for a bundled data set.
        """
        if self._about.is_bundled:
            return []
        unit = "image" if len(self.sample_shape) == 3 else "sample"
        learned, scored = (sum(map(len, rows)) for rows in (split.train, split.scored))
        if split.is_validation:
            purpose = "set aside for validation; the test samples play no part"
        elif self.is_test.any():
            purpose = "in the data's own test split"
        else:
            purpose = "set aside at random for testing"
        lines = [
            f"Read {count(len(self.y), unit)} with {count(self.width, 'feature')} in {len(self.classes):,} classes: "
            f"{learned:,} for training, and {scored:,} {purpose}."
        ]
        if self._about.notes:
            lines.append(" ".join(self._about.notes))
        return lines

    def export(self, path: Path) -> None:
        """Write an .npz on which `dataset=arrays` gives the same results."""
        labels = np.array(self.classes)[self.y]
        arrays = {
            CLASS_ORDER: np.array(self.classes),
            "x_train": self.x[~self.is_test],
            "y_train": labels[~self.is_test],
        }
        if self.is_test.any():
            arrays |= {"x_test": self.x[self.is_test], "y_test": labels[self.is_test]}
        with atomic(path) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    @functools.cached_property
    def _source(self) -> Source:
        return self._dataset.build("dataset")

    @functools.cached_property
    def _encoder(self) -> Encoder:
        return self._encoder_config.build("encoder", device=self._device)

    @functools.cached_property
    def _data_key(self) -> str:
        return data_key(self._dataset, self._source)

    def _own_key(self) -> str:
        return features_key(self._data_key, self._encoder_config, self._encoder)

    def _data_has_changed(self) -> bool:
        try:
            return data_key(self._dataset, self._dataset.build("dataset")) != self._data_key
        except UserError, OSError:
            return True

    def _load(self) -> bool:
        """Read the cache; false if the entry is missing or damaged."""
        try:
            about = About(**json.loads((self._directory / "about.json").read_bytes()))
            names = "y", "is_test", "digests", self._output
            y, is_test, digests, x = (np.load(self._directory / f"{name}.npy", mmap_mode="r") for name in names)
        except OSError, ValueError, EOFError, TypeError:
            return False
        mark_used(self._directory)
        self._about, self.y, self.is_test, self._x = about, np.array(y), np.array(is_test), np.asarray(x)
        self.digests = np.asarray(digests)
        return True

    def _write_entry(self) -> None:
        self._directory.mkdir(parents=True, exist_ok=True)
        mark_used(self._directory)
        partials = [self._directory / f"{output}.partial" for output in self._encoder.joint_outputs]
        written = sum(partial.stat().st_size for partial in partials if partial.exists())
        needed = 4 * len(self.y) * self.width * len(partials) - written
        make_room(self._directory.parent, needed)
        if needed > shutil.disk_usage(self._directory).free:
            raise UserError(
                f"The features need {needed / 1e9:.1f} GB in {cache_root()}. Free space, or set GLNPIPE_CACHE."
            )
        try:
            write_features(partials, self._samples, self._encoder, self.width, f"Encoding {self._dataset.name}")
        finally:  # also after an interruption, whose batches the next command would take over
            if is_stale := self._data_has_changed():
                for partial in partials:
                    partial.unlink(missing_ok=True)
        if is_stale:
            raise SourceChanged("the data or the encoder changed")
        np.save(self._directory / "y.npy", self.y)
        np.save(self._directory / "is_test.npy", self.is_test)
        rows = np.asarray(np.load(partials[0], mmap_mode="r"))
        np.save(self._directory / "digests.npy", np.fromiter(map(xxh3_64_intdigest, rows), np.uint64))
        (self._directory / "about.json").write_text(json.dumps(asdict(self._about)))
        for partial in partials:
            partial.replace(partial.with_suffix(".npy"))
