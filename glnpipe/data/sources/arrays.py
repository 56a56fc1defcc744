"""`dataset=arrays`: an .npz of images or ready features."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from glnpipe.data.sources.base import Label, Samples, Source, existing, in_memory
from glnpipe.support.errors import UserError


class Arrays(Source):
    def __init__(self, *, path: str) -> None:
        self.path = existing(Path(str(path)).expanduser(), "dataset.path")

    def open(self) -> Samples:
        try:
            with self.path.open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
                splits = ["train", "test"] if {"x_test", "y_test"} & set(file) else ["train"]
                if missing := [name for split in splits for name in (f"x_{split}", f"y_{split}") if name not in file]:
                    raise UserError(
                        f"{self.path} has no {missing[0]}; it has {', '.join(file)}. Save it under that name."
                    )
                classes = file["class_order"].tolist() if "class_order" in file else None
                xs = [self._inputs(file[f"x_{split}"], f"x_{split}") for split in splits]
                ys = [
                    self._labels(file[f"y_{split}"], f"y_{split}", len(x)) for split, x in zip(splits, xs, strict=True)
                ]
        except UserError:
            raise
        except (ValueError, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise UserError(
                f"Cannot read {self.path} ({error}). Save arrays of numbers or text with numpy.savez; "
                "arrays of objects are never unpickled."
            ) from error
        if len({(x.shape[1:], x.dtype == np.uint8) for x in xs}) > 1:
            found = " and ".join(f"{x.dtype} {x.shape[1:]}" for x in xs)
            raise UserError(f"{self.path}: x_train and x_test hold {found}. Give them one shape and type.")
        x = np.concatenate(xs) if len(xs) > 1 else xs[0]
        scale = 255 if x.ndim > 2 and x.dtype == np.uint8 else 1
        return in_memory(x, [label for y in ys for label in y], len(x) - len(xs[0]), scale, classes=classes)

    def _inputs(self, x: np.ndarray, name: str) -> np.ndarray:
        if x.ndim == 4 and x.shape[1] in (1, 3) and x.shape[3] not in (1, 3):
            x = x.transpose(0, 2, 3, 1)
        if x.dtype.kind not in "biuf" or x.ndim not in (2, 3, 4) or not x.size:
            raise UserError(
                f"{self.path}: {name} holds {x.dtype} {x.shape}. Give numbers, as [samples, features], "
                "[samples, height, width] or [samples, height, width, channels]."
            )
        return x

    def _labels(self, y: np.ndarray, name: str, samples: int) -> list[Label]:
        if y.dtype.kind == "f" and np.isfinite(y).all() and (y == y.round()).all():
            y = y.astype(np.int64)
        if y.dtype.kind not in "biuUS" or y.shape not in ((samples,), (samples, 1)):
            raise UserError(f"{self.path}: {name} holds {y.dtype} {y.shape}. Give {samples} integers or strings.")
        return (y if y.dtype.kind in "iu" else y.astype(str)).ravel().tolist()
