"""Keeps the feature cache within its size."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from pydantic import NonNegativeFloat, TypeAdapter, ValidationError

from glnpipe.support.errors import UserError

_SPARED = 24 * 3600  # seconds after an entry's last use, for which a running command may still count on it
_ENTRY = "[0-9a-f]" * 16


def mark_used(entry: Path) -> None:
    with suppress(OSError):  # the cache may be someone else's
        os.utime(entry)


def make_room(cache: Path, needed: int) -> None:
    """Remove the entries that have gone unused longest, until `needed` more bytes fit."""
    try:
        limit = 1e9 * TypeAdapter(NonNegativeFloat).validate_python(given := os.environ.get("GLNPIPE_CACHE_GB") or 20)
    except ValidationError:
        raise UserError(f"GLNPIPE_CACHE_GB={given} is no number of gigabytes. Write it as in 50.") from None
    entries = []
    for entry in cache.glob(_ENTRY):
        with suppress(OSError):  # another command may be removing it
            entries.append((entry.stat().st_mtime, sum(file.stat().st_size for file in entry.iterdir()), entry))
    excess = needed + sum(size for _, size, _ in entries) - limit
    for used, size, entry in sorted(entries):
        if excess > 0 and used < time.time() - _SPARED:
            shutil.rmtree(entry, ignore_errors=True)
            excess -= size
