"""From samples to the arrays of a cache entry. The features' key covers all of this file."""

import io
import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glnpipe.data.encoders import Encoder
from glnpipe.data.sources.base import (
    MAX_CLASSES,
    MAX_FEATURES,
    MAX_SAMPLES,
    MAX_VALUE,
    Label,
    Samples,
    check_limit,
    natural_order,
)
from glnpipe.support.console import progress
from glnpipe.support.errors import UserError

BATCH = 128


@dataclass
class About:
    """What is known of the features before they are encoded."""

    classes: list[Label]
    width: int
    sample_shape: list[int]
    columns: list[str] | None
    trained_on: str | None
    is_bundled: bool
    notes: list[str]
    recipe: dict[str, Any]


def survey(samples: Samples, encoder: Encoder) -> tuple[About, np.ndarray]:
    """Check the limits and encode one sample. Also gives the number of each sample's class."""
    check_limit(len(samples.labels), MAX_SAMPLES, "samples", "Use a part of it.")
    classes = samples.classes or sorted(set(samples.labels), key=natural_order)
    check_limit(len(classes), MAX_CLASSES, "classes", "Check that the labels are classes, not ids or amounts.")
    if len(classes) < 2:
        raise UserError(f"The data set needs two classes or more; it has {classes}. Check dataset.path.")
    first = samples.read(slice(0, 1), encoder.image_size)
    width = encode(encoder, first, 0).shape[1]
    check_limit(width, MAX_FEATURES, "features", "Use an encoder, or a smaller encoder.image_size.")
    about = About(
        classes=classes,
        width=width,
        sample_shape=list(first.shape[1:]),
        columns=samples.columns if type(encoder) is Encoder else None,
        trained_on=encoder.trained_on,
        is_bundled=samples.is_bundled,
        notes=samples.notes,
        recipe=samples.recipe,
    )
    numbers = {label: number for number, label in enumerate(classes)}
    return about, np.array([numbers[label] for label in samples.labels])


def encode(encoder: Encoder, batch: np.ndarray, start: int, width: int | None = None) -> np.ndarray:
    """The checked features, float32 [samples, width], of a batch that begins with sample number `start`."""
    return _checked(encoder(batch), batch, start, width)


def _checked(features: np.ndarray, batch: np.ndarray, start: int, width: int | None) -> np.ndarray:
    x = np.asarray(features, "<f4")
    if x.ndim != 2 or x.shape != (len(batch), width or x.shape[1]):
        raise UserError(
            f"The encoder turned samples of shape {batch.shape} into features of shape {x.shape}, where "
            f"({len(batch)}, {width or 'features'}) is needed. Check the encoder and the size of the samples."
        )
    if len(bad := np.argwhere(~(np.abs(x) <= MAX_VALUE))):
        raise UserError(
            f"Feature {bad[0, 1]} of sample {start + bad[0, 0]} is {x[tuple(bad[0])]}. "
            f"Features must be numbers within ±{MAX_VALUE:.0e}: mend or remove that sample."
        )
    return x


def write_features(paths: list[Path], samples: Samples, encoder: Encoder, width: int, title: str) -> None:
    """Encode into an .npy file for each of the encoder's outputs, after what an interrupted call left there."""
    count, header = len(samples.labels), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (count, width)})
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("ab")) for path in paths]
        rows_written = max(min(file.tell() for file in files) - header.tell(), 0) // (4 * width)
        done = rows_written - rows_written % BATCH
        for file in files:
            if done:
                file.truncate(header.tell() + 4 * width * done)
            else:
                file.truncate(0)
                file.write(header.getvalue())
        with progress(title, count - done) as advance:
            for start in range(done, count, BATCH):
                batch = samples.read(slice(start, start + BATCH), encoder.image_size)
                for file, x in zip(files, encoder.all_outputs(batch), strict=True):
                    file.write(_checked(x, batch, start, width).tobytes())
                    file.flush()
                advance(len(batch))
        for file in files:
            os.fsync(file.fileno())
