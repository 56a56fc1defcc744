"""`dataset=arrays`: an .npz of images or ready features."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, validate_call

from glnpipe.data.giveaways import is_whole, numbers_the_rows, restates_the_label
from glnpipe.data.names import LabelCase, join_spellings
from glnpipe.data.sources.array_files import Role, load_arrays, roles
from glnpipe.data.sources.base import Label, Samples, Source, as_batch, existing, in_memory, listing
from glnpipe.data.sources.split_names import SplitName, scored_split, split_named, split_notes
from glnpipe.support.errors import UserError

CLASS_ORDER = "class_order"  # the array by which exported features keep the order of their classes


class Arrays(Source):
    """docs/data.md lists the names and shapes that the arrays may have.

    Args:
        path: The .npz file.
        keep: Features, counted from 0, that are learned though they look like row numbers or like the label.
        label_case: Whether labels that differ only in case are one class.
    """

    @validate_call(config={"coerce_numbers_to_str": True})
    def __init__(self, *, path: str, keep: Sequence[NonNegativeInt] = (), label_case: LabelCase = "auto") -> None:
        self.path = existing(Path(path).expanduser(), "dataset.path")
        self.keep, self.label_case = keep, label_case

    def open(self) -> Samples:
        arrays = load_arrays(self.path)
        classes = arrays.pop(CLASS_ORDER).tolist() if CLASS_ORDER in arrays else None
        names = roles(self.path, list(arrays))
        splits = self._splits(names, list(arrays))
        notes = split_notes(splits)
        if unused := [name for name in arrays if name not in names.values()]:
            notes.append(f"Left out the arrays {listing(unused)}.")

        xs = [_as_inputs(arrays[names["x", split]], f"{self.path}: {names['x', split]}") for split in splits]
        labels: list[Label] = []
        for split, x in zip(splits, xs, strict=True):
            labels += _as_labels(arrays[names["y", split]], len(x), f"{self.path}: {names['y', split]}")
        units_differ = len({x.dtype for x in xs}) > 1 and len(set(map(_has_raw_pixels, xs))) > 1
        if units_differ or len({x.shape[1:] for x in xs}) > 1:
            found = " and ".join(f"{x.dtype} {x.shape[1:]}" for x in xs)
            raise UserError(f"{self.path}: the splits hold {found}. Give them one shape and type.")
        x = np.concatenate(xs) if len(xs) > 1 else xs[0]

        left_out = []
        if classes is None:
            labels, joined = join_spellings(labels, self.label_case)
            notes += joined
            left_out = [column for column in _giveaways(xs[0], labels) if column not in self.keep]
        elif not isinstance(classes, list) or sorted(map(repr, classes)) != sorted(map(repr, set(labels))):
            raise UserError(f"{self.path}: {CLASS_ORDER} must hold each label once. Mend it, or remove it.")
        if len(left_out) == x.shape[1]:
            raise UserError(f"{self.path} has no feature but row numbers or the label. Check it, or use dataset.keep.")
        if left_out:
            notes.append(
                f"Left out feature {listing(left_out)} (row numbers or the label); dataset.keep overrules this."
            )
            x = np.delete(x, left_out, axis=1)
        if (scale := _pixel_scale(x)) != 1 and x.dtype != np.uint8:
            notes.append(f"Divided the pixels by {scale}.")
        test = len(xs[-1]) if splits[-1] == scored_split(splits) else 0
        recipe = {"array_scale": scale, "left_out": left_out}
        return in_memory(x, labels, test, scale, classes=classes, notes=notes, recipe=recipe)

    def _splits(self, names: dict[Role, str], arrays: list[str]) -> list[SplitName]:
        """Those that the file has, in the order train, val, test. An array of a split is never passed over."""
        mentioned = {"train", *(split for _, split in names)}
        if any(split_named(name) == "test" for name in arrays):
            mentioned.add("test")
        splits: list[SplitName] = [split for split in ("train", "val", "test") if split in mentioned]
        for split in splits:
            for part in ("x", "y"):
                if (part, split) not in names:
                    raise UserError(
                        f"{self.path} has no {part}_{split}; it has {listing(arrays)}. Save it under that name."
                    )
        return splits


def _as_inputs(x: np.ndarray, name: str) -> np.ndarray:
    """The checked array `x`, with any channels last. `name` is for messages."""
    if x.ndim == 4 and x.shape[1] in (1, 3) and x.shape[3] not in (1, 3):
        x = x.transpose(0, 2, 3, 1)
    if x.dtype.kind not in "biuf" or x.ndim not in (2, 3, 4) or not x.size:
        raise UserError(
            f"{name} holds {x.dtype} {x.shape}. Give numbers, as [samples, features], "
            "[samples, height, width] or [samples, height, width, channels]."
        )
    return x


def _pixel_scale(x: np.ndarray) -> int:
    """The value of white: 255 in 8-bit images, the largest value in deeper ones, and otherwise 1."""
    return max(255, int(x.max())) if _has_raw_pixels(x) else 1


def _has_raw_pixels(x: np.ndarray) -> bool:
    """Whether `x` holds images as a camera counts them, whatever its type."""
    if x.ndim == 2 or x.dtype == np.uint8:
        return x.ndim > 2
    return bool(x.min() >= 0 and 1 < x.max() < 2**16 and all(map(is_whole, x)))


def _as_labels(y: np.ndarray, samples: int, name: str) -> list[Label]:
    if y.shape in ((samples, 1), (1, samples)):
        y = y.ravel()
    elif y.ndim == 2 and len(y) == samples and y.dtype.kind in "biuf":
        is_one_hot = (np.count_nonzero(y, axis=1) == 1) & (y.sum(1) == 1)
        if not is_one_hot.all():
            raise UserError(f"{name} is not one-hot in row {is_one_hot.argmin()}. Give each sample one class.")
        y = y.argmax(1)
    if y.dtype.kind == "f" and y.shape == (samples,) and np.isnan(y).any():
        raise UserError(f"{name} holds nan in row {np.isnan(y).argmax()}. Leave out the samples without a label.")
    if y.dtype.kind == "f" and is_whole(y):
        y = y.astype(np.int64)
    if y.dtype.kind not in "biuUS" or y.shape != (samples,):
        raise UserError(f"{name} holds {y.dtype} {y.shape}. Give {samples} integers or strings, or one-hot rows.")
    if y.dtype.kind == "S":
        y = np.strings.decode(y, errors="backslashreplace")
    return (y if y.dtype.kind in "iu" else y.astype(str)).tolist()


def _giveaways(x: np.ndarray, labels: list[Label]) -> list[int]:
    if x.ndim != 2:
        return []
    y = np.unique(labels[: len(x)], return_inverse=True)[1]
    return [column for column, values in enumerate(x.T) if numbers_the_rows(values, y) or restates_the_label(values, y)]


def read_new_arrays(path: Path, recipe: dict[str, Any]) -> tuple[str, np.ndarray]:
    """The name of the file's inputs, those of the test split if it has several, and those as `recipe` says."""
    arrays = load_arrays(path)
    inputs = {split: name for (part, split), name in roles(path, list(arrays)).items() if part == "x"}
    if not inputs and len(arrays) != 1:
        raise UserError(f"{path} has no array x; it has {listing(arrays)}. Save the samples under that name.")
    name = inputs.get("test") or inputs.get("val") or inputs.get("train") or next(iter(arrays))
    x = _as_inputs(arrays[name], f"{path}: {name}")
    if (left_out := recipe.get("left_out")) and x.shape[1:] == (recipe["shape"][0] + len(left_out),):
        x = np.delete(x, left_out, axis=1)
    scale = 1
    if x.ndim > 2 and (x.dtype == np.uint8 or x.max() > 1):  # pixels from 0 to 1 are ready
        scale = recipe.get("array_scale") or 255
        if scale == 1 and x.dtype == np.uint8:
            scale = 255
    return name, as_batch(x, scale)
