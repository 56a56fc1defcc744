"""Samples without labels, read and encoded as a kept model's training data was."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from glnpipe.config.component import Component
from glnpipe.data.encoders import Encoder
from glnpipe.data.encoding import BATCH, encode
from glnpipe.data.sources import folder
from glnpipe.data.sources.arrays import read_new_arrays
from glnpipe.data.sources.base import Label, as_batch, existing
from glnpipe.data.sources.images import SUFFIXES, find_scale, read_images
from glnpipe.data.sources.layout import images_under, name_of
from glnpipe.data.sources.table import read_new_rows
from glnpipe.data.tables.files import read_table
from glnpipe.support.errors import UserError

_GREY = np.array([[0.299], [0.587], [0.114]], np.float32)  # ITU-R 601, as in Pillow
_BUNDLED_SHAPES = {
    "digits": [8, 8, 1],
    "mnist": [28, 28, 1],
    "fashion_mnist": [28, 28, 1],
    "cifar10": [32, 32, 3],
    "cifar100": [32, 32, 3],
}


@dataclass
class NewSamples:
    kind: str  # what the `names` are: file, row or sample
    names: list[Any]
    read: Callable[[slice], np.ndarray]
    notes: list[str] = field(default_factory=list)

    def features(self, encoder: Encoder, width: int) -> Iterator[np.ndarray]:
        """Batches of `width` features."""
        for start in range(0, len(self.names), BATCH):
            yield encode(encoder, self.read(slice(start, start + BATCH)), start, width)


def open_new_samples(path: Path, dataset: Component, recipe: dict[str, Any], classes: list[Label]) -> NewSamples:
    """An image, a folder of images, an array file or a table.

    Args:
        path: The file or folder.
        dataset: The config of the training data.
        recipe: The training data's `Features.recipe`.
        classes: Its labels.
    """
    if path.is_dir() or existing(path, "predict").suffix.lower() in SUFFIXES:
        return _images(path, recipe)
    if path.suffix.lower() in (".npz", ".npy"):
        return _arrays(path, recipe)
    if "columns" not in recipe:
        raise UserError(f"The model learned dataset={dataset.name}, not a table. Give it images, or an .npz of arrays.")
    cells, x = read_new_rows(path, recipe, str(dataset.options["label"]), list(map(str, classes)))
    return NewSamples("row", cells.rows.tolist(), lambda rows: as_batch(x[rows], 1), cells.notes)


def _images(path: Path, recipe: dict[str, Any]) -> NewSamples:
    shape = recipe["shape"]
    if not shape or len(shape) != 3 or shape[2] not in (1, 3):
        raise UserError(
            "The model did not learn from grey or RGB images. Give it a table or an .npz like its own data."
        )
    root, files = (path, images_under(path)) if path.is_dir() else (path.parent, [path])
    if not files:
        raise UserError(f"{path} holds no images. Check the path.")
    height, width, channels = shape
    known_scale = recipe.get("file_scale")

    def read(rows: slice) -> np.ndarray:
        # Where the training data gave no scale, each image gets its own, so that no label depends on other files.
        images = np.concatenate(
            [read_images([file], height, width, known_scale or find_scale([file])) for file in files[rows]]
        )
        return images if channels == 3 else (images @ _GREY).clip(0, 1)

    names = ["/".join(name_of(Path(part)) for part in file.relative_to(root).parts) for file in files]
    return NewSamples("file", names, read)


def _arrays(path: Path, recipe: dict[str, Any]) -> NewSamples:
    name, x = read_new_arrays(path, recipe)
    if recipe["shape"] and list(x.shape[1:]) != recipe["shape"]:
        raise UserError(
            f"{path}: the samples in {name} have the shape {list(x.shape[1:])}, and the model's had {recipe['shape']}. "
            "Give samples as they were before any encoder, along the first axis."
        )
    return NewSamples("sample", list(range(len(x))), lambda rows: x[rows], [f"Read the array {name}."])


def recipe_of_format_1(dataset: Component, encoder: Encoder, columns: list[str] | None) -> dict[str, Any]:
    """How models that hold no recipe read their data. `columns` are the names of their features, if they kept any."""
    if dataset.name == "folder":
        size = encoder.image_size or folder.SIZE
        return {"shape": [size, size, 3], "file_scale": [0, 2**16 - 1]}
    if dataset.name == "table":
        label, ignored = str(dataset.options["label"]), list(map(str, dataset.options["ignore"]))
        if columns is None:
            training = read_table(existing(Path(dataset.options["path"]).expanduser(), "dataset.path"), [label])
            columns = [name for name in training.columns if name not in (label, *ignored)]
        return {
            "shape": [len(columns)],
            "columns": [{"name": name} for name in columns],
            "ignored": ignored,
            "decimal": dataset.options["decimal"],
            "missing": "refuse",
        }
    if dataset.name == "digits":
        return {"shape": _BUNDLED_SHAPES["digits"], "array_scale": 16}
    return {"shape": _BUNDLED_SHAPES.get(dataset.name), "array_scale": 255 if dataset.name in _BUNDLED_SHAPES else 1}
