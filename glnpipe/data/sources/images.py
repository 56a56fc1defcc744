"""From image files to pixels between 0 and 1."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from glnpipe.support.errors import UserError

SUFFIXES = {
    ".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif",
    ".heic", ".heif", ".ppm", ".pgm", ".jp2",
}  # fmt: skip

Scale = Sequence[float]  # the values that stand for black and for white, in images of more than 8 bits

_LARGE = 25_000_000  # pixels
_TIFF_BITS = 258  # the tag for the bits of each channel
_ENDINGS = b"\xff\xd9", b"IEND\xaeB`\x82"  # of a whole JPEG, and of a whole PNG


def read_images(paths: Sequence[Path], height: int, width: int, scale: Scale | None) -> np.ndarray:
    """[images, height, width, 3]: each upright, on white, and cropped to its centre."""
    threads = 1 if any(map(_is_large, paths)) else 4
    with ThreadPoolExecutor(threads) as pool:
        return np.stack(list(pool.map(lambda path: _read(path, (width, height), scale), paths)))


def find_scale(paths: Sequence[Path]) -> Scale | None:
    """One scale for all images of more than 8 bits, if there are any.

    It opens every file, and decodes any that may have been cut short. So most damage is found before the long encoding.
    """
    low, high, found = 0.0, 0.0, False
    for path in paths:
        with _opened(path) as file:
            if file is None or _is_deep(file):
                colours, _ = _deep_pixels(path, file)
                finite = np.isfinite(colours)
                low = min(low, float(colours.min(where=finite, initial=0)))
                high = max(high, float(colours.max(where=finite, initial=0)))
                found = True
            elif not path.read_bytes().endswith(_ENDINGS):
                file.draft(None, (1, 1))
                file.load()
    if not found:
        return None
    return [low, high if high > low else low + 1]


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile | None]:
    """The file, not yet decoded; None for a TIFF of a kind that Pillow does not know."""
    try:
        try:
            file = Image.open(path)
        except UnidentifiedImageError:
            if path.suffix.lower() not in (".tif", ".tiff"):
                raise
            yield None
        else:
            with file:
                yield file
    except (OSError, ValueError, SyntaxError, RuntimeError, IndexError, Image.DecompressionBombError) as error:
        raise UserError(
            f"Cannot read the image {path} ({error}). Remove it, or save it again as PNG or JPEG."
        ) from error


def _is_large(path: Path) -> bool:
    """Whether decoding the image takes much memory. A JPEG never does, since it can be decoded small."""
    with _opened(path) as file:
        return file is None or (file.width * file.height > _LARGE and file.format not in ("JPEG", "MPO"))


def _read(path: Path, size: tuple[int, int], scale: Scale | None) -> np.ndarray:
    with _opened(path) as file:
        if file is None or _is_deep(file):
            assert scale is not None
            return _fit_deep(*_deep_pixels(path, file), size, scale)
        file.draft(None, (4 * size[0], 4 * size[1]))
        image = _shrunk(file, size) if file.width * file.height > _LARGE else file
        return _fit(ImageOps.exif_transpose(image), size)


def _shrunk(file: Image.Image, size: tuple[int, int]) -> Image.Image:
    """A copy that is still a few times `size`."""
    image = file
    if file.mode in ("1", "P", "PA") or "transparency" in file.info:
        image = file.convert("RGBA")
    image = image.reduce(max(min(file.size) // (4 * max(size)), 1))
    image.info["exif"] = file.getexif().tobytes()
    return image


def _fit(image: Image.Image, size: tuple[int, int]) -> np.ndarray:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(ImageOps.fit(image.convert("RGB"), size), np.float32) / 255


def _is_deep(file: ImageFile) -> bool:
    """Whether a channel has more than 8 bits. Pillow would clip such grey images, and cut colour ones to 8 bits."""
    if file.format == "TIFF":
        return bool(np.max(file.getexif().get(_TIFF_BITS, 8)) > 8)
    return file.mode.startswith(("I", "F")) or (file.format == "PNG" and ";16" in str(file.tile))


def _deep_pixels(path: Path, file: Image.Image | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The colours [height, width, 1 or 3] in the file's own units, and the alpha channel if there is one."""
    import imagecodecs

    if file is not None and file.mode.startswith(("I", "F")):
        return np.asarray(ImageOps.exif_transpose(file))[..., None], None
    decode = imagecodecs.png_decode if file is not None and file.format == "PNG" else imagecodecs.tiff_decode
    pixels = np.atleast_3d(decode(path.read_bytes()))
    if pixels.shape[0] <= 4 < pixels.shape[2]:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim != 3 or pixels.shape[2] > 4:
        raise ValueError(f"its shape is {pixels.shape}, and only grey and RGB images are read")
    if pixels.shape[2] in (2, 4):
        return pixels[..., :-1], pixels[..., -1]
    return pixels, None


def _fit_deep(colours: np.ndarray, alpha: np.ndarray | None, size: tuple[int, int], scale: Scale) -> np.ndarray:
    low, high = scale
    channels = []
    for values in np.moveaxis(colours, 2, 0):
        channel = np.nan_to_num((values.astype(np.float32) - low) / (high - low), copy=False, posinf=1, neginf=0)
        if alpha is not None and alpha.any():
            channel = 1 - (1 - channel) * (alpha / np.float32(alpha.max()))
        channels.append(np.asarray(ImageOps.fit(Image.fromarray(channel.astype(np.float32, copy=False)), size)))
    return np.broadcast_to(np.dstack(channels).clip(0, 1), (size[1], size[0], 3))
