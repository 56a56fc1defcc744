"""The arrays of an .npz file, and what their names say that they are."""

import re
import zipfile
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Literal

import numpy as np

from glnpipe.data.sources.base import listing
from glnpipe.data.sources.split_names import SplitName, split_named, words_of
from glnpipe.support.errors import UserError

Role = tuple[Literal["x", "y"], SplitName]

_LABELS = {"y", "label", "labels", "target", "targets"}
_INPUTS = {"x", "data", "features", "feats", "images", "imgs", "inputs", "embeddings", "emb", "samples"}


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays of an .npz by name, or that of an .npy as `x`. Nothing is unpickled."""
    try:
        with path.open("rb") as raw:
            loaded = np.load(raw, allow_pickle=False)
            return {"x": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(
            f"Cannot read {path} ({str(error).partition('.')[0]}). Save arrays of numbers or text with numpy.savez; "
            "arrays of objects are never unpickled, so convert them with .astype(str) or .astype(float)."
        ) from error


def roles(path: Path, names: list[str]) -> dict[Role, str]:
    """Which array holds the inputs `x`, and which the labels `y`, of each split.

    >>> roles(Path("a.npz"), ["X", "labels", "test_images", "Ytest", "notes"])
    {('x', 'train'): 'X', ('y', 'train'): 'labels', ('x', 'test'): 'test_images', ('y', 'test'): 'Ytest'}
    """
    if names in (["arr_0"], ["arr_0", "arr_1"]):
        return dict(zip([("x", "train"), ("y", "train")], names, strict=False))
    candidates: dict[Role, list[str]] = defaultdict(list)
    for name in names:
        if role := _role(name):
            candidates[role].append(name)
    found = {}
    for (part, split), alike in candidates.items():
        standard = f"{part}_{split}"
        if len(alike) > 1 and standard not in alike:
            raise UserError(f"In {path}, each of {listing(alike)} could be {standard}. Give the right one that name.")
        found[part, split] = standard if standard in alike else alike[0]
    return found


def _role(name: str) -> Role | None:
    spaced = re.sub(r"(?i)^([xy]?)(train|test|val)([xy]?)$", r"\1 \2 \3", name)  # as in Xtrain
    words = words_of(spaced)
    split = split_named(spaced) or "train"
    rest = {word for word in words if not split_named(word)} - {"set"}
    if rest & _LABELS and rest <= _LABELS | _INPUTS:
        return "y", split
    if words and rest <= _INPUTS:
        return "x", split
    return None
