"""`glnpipe reproduce`: run the tables in sweeps/tables, and write them with their figures."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from glnpipe.config.compose import Composer
from glnpipe.config.files import TableFile
from glnpipe.config.overrides import from_mapping, key_of, merged, parse
from glnpipe.config.schema import Config, flatten
from glnpipe.report import build_report, figures, tables
from glnpipe.report.terminal import print_table
from glnpipe.results.layout import Layout, write_index
from glnpipe.results.record import read_all
from glnpipe.search.grid import Grid
from glnpipe.search.launch import locally
from glnpipe.support.console import out
from glnpipe.support.errors import UserError, choose_from
from glnpipe.tracking.runs import Tracker

THESIS = ["4.1", "4.2", "4.3", "4.4", "4.5", "linear", "encoders", "gatings", "permuted", "saliency"]


def _overrides(file: TableFile, users: list[str], cell: dict[str, Any]) -> list[str]:
    """A cell's own settings win, or its label would lie. A group that it chooses keeps that option's keys."""
    own = from_mapping(flatten(cell))
    shared = [item for item in merged(file.overrides(), users) if key_of(item).partition(".")[0] not in cell]
    return merged(shared, own)


def _read(name: str) -> tuple[str, TableFile]:
    path = TableFile.find(name)
    file = TableFile.read(path)
    named = [*filter(None, [file.counts]), *(row for figure in file.figures.values() for row in figure.rows)]
    for words, options in ((named, file.rows), ([figure.kind for figure in file.figures.values()], figures.KINDS)):
        if unknown := [word for word in words if word not in options]:
            raise UserError(f"{path} refers to {unknown[0]}, which does not exist. {choose_from(unknown[0], options)}")
    return path.stem, file


def reproduce(names: list[str], overrides: list[str]) -> None:
    if varied := [item for item in overrides if key_of(item) != "seed" and parse(item).is_sweep_override()]:
        raise UserError(f"{varied[0]}: only seed may have several values here. Run the command once for each.")
    files, compose = dict(map(_read, names or THESIS)), Composer()
    runs: list[tuple[tuple[str, str, str], Config]] = [
        ((table, row, column), compose(point))
        for table, file in files.items()
        for row, in_row in file.rows.items()
        for column, in_column in (file.columns or {"": {}}).items()
        for point in compose.grid(_overrides(file, overrides, in_column | in_row))
    ]
    runs.sort(key=lambda run: run[1].seed)  # runs of one seed share their gates
    first = runs[0][1]
    root = Path(first.output or "outputs/reproduce").expanduser()
    named = [(f"{' '.join(filter(None, cell))}, seed {config.seed}", config) for cell, config in runs]
    grid = Grid(named, root, Tracker(first.wandb, root, group=root.resolve().name), workers=first.sweep.workers)

    layouts = {table: Layout(title=file.title, counts=file.counts, cells={}) for table, file in files.items()}
    by_row: dict[tuple[str, str], figures.Runs] = defaultdict(list)
    for ((table, row, column), config), directory in zip(runs, grid.directories, strict=True):
        layouts[table].cells.setdefault(row, {}).setdefault(column, []).append(directory.relative_to(root).as_posix())
        by_row[table, row].append((config, directory))
    write_index(root, layouts)

    out.print(f"{len(set(grid.directories))} runs, of which {grid.remaining()} are still to do")
    locally(grid, first.sweep.workers)
    page = build_report(root)
    grid.results()
    for name, written in tables.write_reproduction(root, read_all(root)[0]).items():
        if name in files:
            print_table(written)
    for name, file in files.items():
        for number, figure in file.figures.items():
            rows = {row: by_row[name, row] for row in figure.rows or file.rows}
            figures.draw(figure.kind, figure.title, rows, root / "figures" / f"{number}.png")
    out.print(f"\nTables and figures: {root}\nReport: {page}")
