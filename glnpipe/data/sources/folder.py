"""`dataset=folder`: images in one folder for each class."""

import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from glnpipe.data.sources.base import Label, Samples, Source, existing
from glnpipe.support.errors import UserError
from glnpipe.support.files import digest, file_digest

_IMAGES = {
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
    ".heic",
    ".heif",
    ".ppm",
    ".pgm",
}
_SPLITS = {
    "train": False,
    "training": False,
    "val": False,
    "valid": False,
    "validation": False,
    "test": True,
    "testing": True,
}
_SIZE = 32  # pixels, where the encoder asks for no size


def _entries(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(visible, key=lambda path: unicodedata.normalize("NFC", path.name))


def _images(folder: Path) -> list[Path]:
    nested = (_images(path) if path.is_dir() else [path] for path in _entries(folder))
    return [path for paths in nested for path in paths if path.suffix.lower() in _IMAGES]


def _load(path: Path, size: int) -> np.ndarray:
    """The image upright, on white, and cropped to a central square: [size, size, 3] in 0..1."""
    try:
        with Image.open(path) as file:
            file.draft(None, (4 * size, 4 * size))
            image = ImageOps.exif_transpose(file)
        if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(
            f"Cannot read the image {path} ({error}). Remove it, or save it again as PNG or JPEG."
        ) from error
    return np.asarray(ImageOps.fit(image.convert("RGB"), (size, size)), np.float32) / 255


class Folder(Source):
    """`path/CLASS/...`, or `path/train/CLASS/...` and `path/test/CLASS/...`. A `val` folder joins `train`."""

    def __init__(self, *, path: str) -> None:
        self.path = existing(Path(str(path)).expanduser(), "dataset.path", folder=True)
        splits = [folder for folder in _entries(self.path) if folder.is_dir()]
        if not any(folder.name.lower() in _SPLITS and any(map(Path.is_dir, _entries(folder))) for folder in splits):
            splits = [self.path]
        elif others := [folder for folder in splits if folder.name.lower() not in _SPLITS and _images(folder)]:
            raise UserError(f"{others[0]} is neither a train, a val nor a test folder. Move it into one, or away.")
        self.files: list[Path] = []
        self.labels: list[Label] = []
        self.is_test: list[bool] = []
        for split in splits:
            for entry in _entries(split):
                if entry.is_dir() and not (files := _images(entry)):
                    raise UserError(f"The class folder {entry} has no images. Add some, or remove it.")
                if entry.is_dir():
                    self.files += files
                    self.labels += [unicodedata.normalize("NFC", entry.name)] * len(files)
                    self.is_test += [split != self.path and _SPLITS[split.name.lower()]] * len(files)
                elif entry.suffix.lower() in _IMAGES:
                    raise UserError(
                        f"{entry} lies outside the class folders. Move it into its class's folder, or away."
                    )

    def fingerprint(self) -> str:
        return digest([self.labels, self.is_test, list(map(file_digest, self.files))])

    def open(self) -> Samples:
        for path in self.files:  # most damage shows in the header, and is found before the long encoding
            try:
                Image.open(path).close()
            except (OSError, Image.DecompressionBombError):
                _load(path, 1)

        def read(rows: slice, size: int | None) -> np.ndarray:
            with ThreadPoolExecutor(4) as pool:
                return np.stack(list(pool.map(lambda path: _load(path, size or _SIZE), self.files[rows])))

        return Samples(self.labels, np.array(self.is_test, bool), read)
