"""Where files live, and how they are written, locked and fingerprinted."""

import errno
import hashlib
import json
import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs
import xxhash
from filelock import BaseFileLock, FileLock, Timeout

from glnpipe.support.errors import UserError


def bundled(name: str) -> Path:
    """`conf` or `sweeps`: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / name if (package / name).is_dir() else package.parent / name


def named_path(text: str) -> Path | None:
    """The file or folder that some text names, if there is one."""
    with suppress(OSError, RuntimeError, ValueError):  # text that cannot be a path
        if text and (path := Path(text).expanduser()).exists():
            return path
    return None


def is_folder(path: Path) -> bool:
    """Raises `PermissionError` if that cannot be told, where `Path.is_dir` would say no."""
    try:
        return stat.S_ISDIR(path.stat().st_mode)
    except FileNotFoundError, NotADirectoryError:
        return False


def data_root() -> Path:
    return Path(os.environ.get("GLNPIPE_DATA") or platformdirs.user_cache_path("glnpipe") / "data").expanduser()


def cache_root() -> Path:
    return Path(os.environ.get("GLNPIPE_CACHE") or platformdirs.user_cache_path("glnpipe")).expanduser()


@contextmanager
def atomic(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block completes. If `durable`, it outlasts a power cut."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        if durable:
            with scratch.open("rb+") as file:  # Windows syncs only what is open for writing
                os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str, durable: bool = True) -> None:
    with atomic(path, durable) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def lock_of(directory: Path, name: str = ".lock") -> BaseFileLock:
    """A lock that the operating system releases however its holder ends."""
    return FileLock(directory / name, fallback_to_soft=False)


def try_lock(directory: Path) -> BaseFileLock | None:
    """The directory's lock, acquired, unless another holds it."""
    lock = lock_of(directory)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def check_locks(directory: Path) -> None:
    """Refuse a disk without locks, on which a running trial could not be told from an interrupted one."""
    try:
        if lock := try_lock(directory):
            lock.release()
    except (OSError, NotImplementedError) as error:
        if isinstance(error, OSError) and error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        raise UserError(
            f"The disk of {directory} has no file locks (flock). Mount it with them, or give output= on another disk."
        ) from error


def digest(value: Any) -> str:
    """A short fingerprint of anything that JSON can hold."""
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()  # type: ignore[arg-type]
