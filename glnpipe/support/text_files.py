"""Text files that users wrote, in whatever encoding their program chose."""

from pathlib import Path

from glnpipe.support.errors import UserError


def read_text(path: Path) -> str:
    """The text in the file `path`, without a byte order mark. Line ends stay as they are.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "notes.txt").write_bytes("crème brûlée".encode("utf-16"))
    ...     read_text(Path(folder, "notes.txt"))
    'crème brûlée'
    """
    try:
        return decode(path.read_bytes())
    except UnicodeError as error:
        raise UserError(f"{path} is not a text file. Unpack it if it is compressed, or save it as UTF-8.") from error


def decode(data: bytes) -> str:
    """`data` as text, in the encoding that fits it best."""
    import chardet

    found = chardet.detect(data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data) + 1)
    return data.decode(found["encoding"] or "utf-8")
