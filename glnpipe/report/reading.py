"""Everything under some directories that a report shows: results, searches and the tables laid out for them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from glnpipe.results.layout import INDEX, MANIFEST, ORDER, Layout, read_index, read_order
from glnpipe.results.record import FILE, PROGRESS, SUPERSEDED, Result, read_all
from glnpipe.support.console import err
from glnpipe.support.errors import UserError

if TYPE_CHECKING:
    from glnpipe.results.study import Search


@dataclass
class Cell:
    runs: dict[Path, Result]  # the complete ones
    expected: int
    search: Path | None = None


@dataclass
class Sheet:
    """A table's layout, filled with the results that are there."""

    name: str  # in its own index
    layout: Layout
    cells: dict[str, dict[str, Cell]]  # row, column

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.cells.values() for column in row))

    def cell(self, row: str, column: str) -> Cell:
        return self.cells[row].get(column, Cell({}, 0))

    def all_cells(self) -> list[Cell]:
        return [cell for row in self.cells.values() for cell in row.values()]

    def results(self) -> list[Result]:
        return [result for cell in self.all_cells() for result in cell.runs.values()]


@dataclass
class Contents:
    """Directories are absolute. Results are in the order in which tables show them."""

    base: Path  # the directory that holds all the others
    results: dict[Path, Result] = field(default_factory=dict)
    searches: dict[Path, Search] = field(default_factory=dict)
    search_of: dict[Path, Path] = field(default_factory=dict)  # the search of each trial and confirmation
    sheets: dict[str, Sheet] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    awaited: int = 0  # runs that a grid asked for, and that have not begun

    def label(self, directory: Path) -> str:
        return directory.relative_to(self.base).as_posix()

    def results_of(self, search: Path) -> dict[Path, Result]:
        """A search's trials and confirmations."""
        return {place: result for place, result in self.results.items() if self.search_of.get(place) == search}

    def is_trial(self, directory: Path) -> bool:
        result = self.results[directory]
        return result.trial is not None and result.split == "validation" and directory in self.search_of

    def grid_results(self) -> dict[Path, Result]:
        """The results that belong to no search and no table."""
        tabled = {directory for sheet in self.sheets.values() for cell in sheet.all_cells() for directory in cell.runs}
        return {
            directory: result
            for directory, result in self.results.items()
            if directory not in tabled and directory not in self.search_of
        }


def read_contents(roots: Sequence[Path]) -> Contents:
    """Read what is under `roots`, which may still be growing. What cannot be read is named in `problems`."""
    contents = Contents(Path(os.path.commonpath([root.resolve() for root in roots])))
    folders: dict[Path, list[str]] = {}
    for root in roots:
        results, damaged = read_all(root)
        contents.results |= {root.resolve() / directory: result for directory, result in results.items()}
        contents.problems += [f"{contents.label(root.resolve() / file)} is damaged, and left out." for file in damaged]
        folders |= {Path(folder): files for folder, _, files in os.walk(root.resolve())}
    for folder in sorted(folders, key=lambda path: natural(str(path))):
        try:
            _read_folder(contents, folder, folders[folder])
        except UserError as error:
            err.print(f"Skipped: {error}")
            contents.problems.append(str(error).replace(f"{contents.base}{os.sep}", ""))
    for directory in contents.results:
        if search := next((parent for parent in directory.parents if parent in contents.searches), None):
            contents.search_of[directory] = search
    current = [directory for directory in contents.results if not _confirms_a_former_winner(contents, directory)]
    contents.results = {directory: contents.results[directory] for directory in _in_order(contents, current)}
    return contents


def _read_folder(contents: Contents, folder: Path, files: list[str]) -> None:
    if PROGRESS in files and FILE not in files and SUPERSEDED not in files:
        try:
            contents.results[folder] = Result.read(folder, PROGRESS)
        except FileNotFoundError:  # the run has just ended
            return
    if ORDER in files:
        begun = (FILE, PROGRESS, SUPERSEDED)
        contents.awaited += sum(not any((folder / run / file).exists() for file in begun) for run in read_order(folder))
    if INDEX in files:
        for name, layout in sorted(read_index(folder).items()):
            prefix = folder.relative_to(contents.base).parts
            contents.sheets["-".join([*prefix, name])] = _fill(contents, folder, name, layout)
    if MANIFEST in files:
        contents.searches[folder] = _read_search(contents, folder)


def _read_search(contents: Contents, folder: Path) -> Search:
    from glnpipe.results.study import Search

    search = Search.read(folder)
    for directory, result in contents.results.items():
        if (result.trial or 0) >= max(len(search.trials), 1) and directory.is_relative_to(folder / "trials"):
            raise UserError(f"The study of {folder} has lost trial {result.trial}. Restore it from a copy.")
    return search


def _fill(contents: Contents, folder: Path, name: str, layout: Layout) -> Sheet:
    cells: dict[str, dict[str, Cell]] = {row: {} for row in layout.cells}
    for row, columns in layout.cells.items():
        for column, directories in columns.items():
            runs = {}
            for directory in (folder / each for each in directories):
                result = contents.results.get(directory)
                if (directory / SUPERSEDED).exists() and (directory / FILE).exists():
                    result = Result.read(directory)
                if result and result.state == "complete":
                    runs[directory] = result
            search = layout.searches.get(row, {}).get(column)
            cells[row][column] = Cell(runs, len(directories), folder / search if search else None)
    return Sheet(name, layout, cells)


def _confirms_a_former_winner(contents: Contents, directory: Path) -> bool:
    """A search that goes on has no winner, so the test scores of the one that it had are out of date too."""
    root = contents.search_of.get(directory)
    confirmed = re.match(r"trial (\d+) (of .* )?on test", contents.results[directory].name)
    if not root or not confirmed:
        return False
    search = contents.searches[root]
    return search.finished < search.total or [int(confirmed[1])] != [trial.number for trial in search.ranked[:1]]


def _in_order(contents: Contents, directories: list[Path]) -> list[Path]:
    """Runs as their tables and grids asked for them, and then each search's trials from the best down."""
    tabled = [directory for sheet in contents.sheets.values() for cell in sheet.all_cells() for directory in cell.runs]
    folders = sorted({directory.parent for directory in directories})
    asked = dict.fromkeys([*tabled, *(folder / name for folder in folders for name in read_order(folder))])
    places = {directory: place for place, directory in enumerate(asked)}
    ranks = {
        (root, trial.number): rank
        for root, search in contents.searches.items()
        for rank, trial in enumerate(search.ranked)
    }

    def key(directory: Path) -> tuple[Any, ...]:
        result, root = contents.results[directory], contents.search_of.get(directory)
        if root and contents.is_trial(directory):
            return 1, natural(str(root)), ranks.get((root, result.trial or 0), len(ranks)), natural(str(directory))
        return (
            0,
            places.get(directory, len(places)),
            natural(str(directory.parent)),
            natural(f"{result.name} {directory.name}"),
        )

    return sorted(directories, key=key)


def natural(text: str) -> list[Any]:
    """A key that sorts the numbers in a text by their value.

    >>> sorted(["lr=10", "lr=0.5", "lr=2"], key=natural)
    ['lr=0.5', 'lr=2', 'lr=10']
    """
    return [float(part) if odd % 2 else part for odd, part in enumerate(re.split(r"([0-9]+(?:\.[0-9]+)?)", text))]
