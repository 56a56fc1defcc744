"""Which directories hold a record, and what each is part of: a search, a grid, a table. The disk alone says so."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from glnpipe.results.layout import INDEX, MANIFEST, read_index, read_order
from glnpipe.results.record import FILE, SUPERSEDED
from glnpipe.support.files import try_lock
from glnpipe.tracking.receipts import RECEIPT

_JOB_TYPES = {"trials": "trial", "confirmations": "confirmation"}


class Cell(NamedTuple):
    table: str
    row: str
    column: str


class Place(NamedTuple):
    job_type: str  # run, trial, confirmation or search
    group: str | None
    home: Path  # the directory of the search, the grid or the single run
    cells: list[Cell]
    manifest: dict[str, Any] = {}  # of the search, if any


def place_of(directory: Path) -> Place:
    """Where a result, or a search, lies. `directory` is absolute."""
    if (directory / MANIFEST).exists():
        return _in_search("search", directory, _cells(directory))
    for folder in directory.parents[:2]:  # a trial with several seeds has a directory for each
        if folder.name in _JOB_TYPES and (folder.parent / MANIFEST).exists():
            cells = _cells(folder.parent if folder.name == "trials" else directory)
            return _in_search(_JOB_TYPES[folder.name], folder.parent, cells)
    if _in_grid(directory):
        return Place("run", directory.parents[1].name, directory.parents[1], _cells(directory))
    return Place("run", None, directory, _cells(directory))


def _in_search(job_type: str, search: Path, cells: list[Cell]) -> Place:
    manifest = json.loads((search / MANIFEST).read_bytes())
    return Place(job_type, manifest["study"], search, cells, manifest)


def _in_grid(directory: Path) -> bool:
    """Single runs lie in a folder `runs` too. A grid's runs are named by a digest, and listed unless in format 1."""
    folder = directory.parent
    return folder.name == "runs" and (
        bool(re.search(r"-[0-9a-f]{12}$", directory.name)) or directory.name in read_order(folder)
    )


def _cells(directory: Path) -> list[Cell]:
    """The cells that show this run, or that this search tuned."""
    root = next((parent for parent in directory.parents if (parent / INDEX).exists()), None)
    if root is None:
        return []
    name = directory.relative_to(root).as_posix()
    cells = []
    for table, layout in read_index(root).items():
        for row, columns in layout.cells.items():
            for column, runs in columns.items():
                if name in runs or name == layout.searches.get(row, {}).get(column):
                    cells.append(Cell(table, row, column))
    return cells


def finished(root: Path) -> list[Path]:
    """The results and searches under `root` that no command is working on, and that W&B should know of."""
    directories = [path.parent.resolve() for name in (FILE, MANIFEST) for path in sorted(root.rglob(name))]
    return [directory for directory in directories if is_due(directory) and not _is_running(directory)]


def is_due(directory: Path) -> bool:
    """Whether there is a record to log. One that was superseded before W&B heard of it is none."""
    if not (directory / FILE).exists():
        return (directory / MANIFEST).exists()
    return (directory / RECEIPT).exists() or not (directory / SUPERSEDED).exists()


def _is_running(directory: Path) -> bool:
    """Whether a command holds the lock of this run, or of the trial that it is a seed of."""
    locked = directory.parent if directory.parent.parent.name == "trials" else directory
    if not (locked / ".lock").exists():
        return False
    with suppress(OSError):  # no command writes where this one cannot
        if (lock := try_lock(locked)) is None:
            return True
        lock.release()
    return False
