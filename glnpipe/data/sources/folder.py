"""`dataset=folder`: images in one folder for each class."""

from pathlib import Path

import numpy as np

from glnpipe.data.sources.base import Samples, Source, existing, listing
from glnpipe.data.sources.images import find_scale, read_images
from glnpipe.data.sources.layout import name_of, read_layout
from glnpipe.data.sources.split_names import scored_split, split_notes
from glnpipe.support.errors import UserError
from glnpipe.support.files import digest, file_digest

SIZE = 32  # pixels, where the encoder asks for no size


class Folder(Source):
    """Images in a layout that docs/data.md lists.

    Args:
        path: The folder.
        nested: Whether folders with the same subfolders are classes. They might be splits.
    """

    def __init__(self, *, path: str, nested: bool = False) -> None:
        self.path = existing(Path(str(path)).expanduser(), "dataset.path", folder=True)
        self._layout = read_layout(self.path, nested)
        if len(set(self._layout.labels)) < 2:
            raise UserError(
                f"{self.path} needs a folder of images for each of two classes or more. Check dataset.path."
            )

    def fingerprint(self) -> str:
        layout = self._layout
        left_out = list(map(name_of, layout.left_out))
        return digest([layout.labels, layout.splits, left_out, list(map(file_digest, layout.files))])

    def open(self) -> Samples:
        files, splits = self._layout.files, set(self._layout.splits)
        notes = split_notes(splits)
        if self._layout.left_out:
            notes.append(f"Left out folders without labelled images: {listing(map(name_of, self._layout.left_out))}.")
        if scale := find_scale(files):
            notes.append(f"In images of more than 8 bits, {scale[0]:g} is black and {scale[1]:g} is white.")

        def read(rows: slice, size: int | None) -> np.ndarray:
            return read_images(files[rows], size or SIZE, size or SIZE, scale)

        is_test = np.array(self._layout.splits) == scored_split(splits)
        return Samples(list(self._layout.labels), is_test, read, notes=notes, recipe={"file_scale": scale})
