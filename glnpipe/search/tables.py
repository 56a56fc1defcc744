"""Tables of runs: those that `reproduce` reads from files, and the one that `compare` makes of its arguments."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from glnpipe.config.compose import Composer
from glnpipe.config.files import SearchFile, TableFile
from glnpipe.config.foreign import read_search
from glnpipe.config.overrides import AsTyped, from_mapping, is_varied, key_of, merged, value_of
from glnpipe.config.schema import LEARNER_GROUPS, Config, flatten, is_shared
from glnpipe.results.layout import Layout, write_index
from glnpipe.search.grid import Grid, run_grids
from glnpipe.search.launch import Runner
from glnpipe.search.runs import Run
from glnpipe.search.space import Space
from glnpipe.search.sweep import Sweep, folder_name, fresh_seeds, run_trials
from glnpipe.support.console import err, out
from glnpipe.support.errors import UserError

COMPARISON = "comparison"
_OF_THE_COMMAND = "output", "wandb", "sweep", "split", "hydra", "hydra/launcher"


@dataclass
class Cell:
    table: str
    row: str
    column: str
    overrides: list[str]
    space: dict[str, Any]  # to tune it over, if anything
    sweep: Sweep | None = None
    runs: list[Run] = field(default_factory=list)

    @property
    def label(self) -> str:
        return " ".join(filter(None, ["" if self.table == COMPARISON else self.table, self.row, self.column]))


def comparison_file(learners: list[str], overrides: list[str], compose: Composer) -> TableFile:
    """A row for each learner, tuned over the sweep file of its name, and a column for each choice in `overrides`."""
    if not learners:
        raise UserError("Name the learners to compare, as in `glnpipe compare gln slda`.")
    if "learner" in map(key_of, overrides):
        raise UserError("Name the learners before the overrides, as in `glnpipe compare gln slda`, without learner=.")
    rows: dict[str, dict[str, Any]] = {}
    for name in learners:
        if name in SearchFile.names():
            rows[name] = {"tune": name}
        else:
            rows[name] = {"learner": name}
            if compose([f"learner={name}"]).learner.options:
                err.print(f"Warning: {name} keeps its defaults, since there is no sweeps/{name}.yaml to tune it over.")
    varied = [item for item in overrides if is_varied(item) and key_of(item) != "seed"]
    if fixed := [key for key in map(key_of, varied) if key.partition(".")[0] in _OF_THE_COMMAND]:
        raise UserError(f"A comparison has one {fixed[0]}. Give it a single value.")
    columns = {}
    for point in compose.grid(varied) if varied else []:
        name = " ".join(value_of(item) if key_of(item) in compose.groups else item for item in point)
        columns[name] = {item.partition("=")[0]: AsTyped(value_of(item)) for item in point}
    return TableFile(title="Comparison", rows=rows, columns=columns)


class Tables:
    """The cells of some table files. Building it makes every check, and writes nothing.

    A table is a comparison if it has a row to tune. All its cells then meet the same fresh replicates.
    """

    def __init__(self, files: dict[str, TableFile], overrides: list[str], compose: Composer, default_root: str) -> None:
        if varied := [item for item in overrides if key_of(item) != "seed" and is_varied(item)]:
            raise UserError(f"{varied[0]}: only seed may have several values here. Run the command once for each.")
        self._files, self._compose = files, compose
        self._cells = [cell for table in files for cell in self._read_cells(table, overrides)]
        for override in overrides:
            if not any(override in cell.overrides for cell in self._cells):
                if COMPARISON in files:
                    compose(merged(self._cells[0].overrides, [override]))  # which names a key that no cell has
                err.print(f"Warning: {override} has no effect, since every cell has its own choice.")
        first = compose.grid(self._cells[0].overrides)[0]
        config = compose(first)
        self.runner, self._objectives = Runner(compose, first, config, default_root), config.sweep.objectives
        for cell in self._cells:
            self._plan(cell)
        runs = [run for cell in self._cells for run in cell.runs]
        runs.sort(key=lambda run: run.config.seed)  # runs of one seed share their gates
        self._grid = Grid(runs, self.runner.root / "runs")

    def _is_compared(self, table: str) -> bool:
        return table == COMPARISON or any("tune" in row for row in self._files[table].rows.values())

    def _read_cells(self, table: str, users: list[str]) -> Iterator[Cell]:
        """A cell's own settings win, or its label would lie."""
        file = self._files[table]
        for row, in_row in file.rows.items():
            for column, in_column in (file.columns or {"": {}}).items():
                own = flatten(in_column) | flatten(in_row) | flatten(file.cells.get(row, {}).get(column, {}))
                search = _learners_search(str(own.pop("tune"))) if "tune" in own else SearchFile()
                own = {key: value for key, value in search.config.items() if key == "learner"} | own
                shared = merged(file.overrides(), users)
                choices = merged(shared, from_mapping(own))
                shared = [
                    item
                    for item in shared
                    if _applies(key_of(item), own) or (table == COMPARISON and self._compose.knows(item, choices))
                ]
                overrides = merged(search.overrides(), shared, from_mapping(own))
                if self._is_compared(table):
                    overrides = self._with_replicates(overrides)
                yield Cell(table, row, column, overrides, search.space)

    def _with_replicates(self, overrides: list[str]) -> list[str]:
        if any(map(is_varied, overrides)):
            raise UserError("A comparison draws its own seeds. Give seed one value, and their number as sweep.confirm.")
        config = self._compose(overrides)
        if not config.sweep.confirm:
            raise UserError("A comparison needs replicates. Raise sweep.confirm.")
        if config.split != "test":
            raise UserError(
                "A comparison tunes on the validation split and is scored on the test split. Remove split=."
            )
        if config.scenario.class_order is None and "scenario.class_order" not in map(key_of, overrides):
            return [*overrides, "scenario.class_order=random"]
        return overrides

    def _plan(self, cell: Cell) -> None:
        entries = {key: entry for key, entry in cell.space.items() if key not in map(key_of, cell.overrides)}
        if entries:
            space = Space(cell.space, cell.overrides, self._compose)
            if len(space.by_benchmark()) > 1:
                raise UserError(f"The search of {cell.label} varies the data or the scenario. Make columns of those.")
            if space.is_within(self._compose(cell.overrides).sweep.trials):
                space.fixed = merged(["sweep.sampler=grid"], space.fixed)
            name = folder_name("-".join(filter(None, [cell.table, cell.row, cell.column])))
            cell.sweep = Sweep(space, name, self.runner.root / "searches" / name, self.runner, cell.label)
            return
        configs: list[Config] = list(map(self._compose, self._compose.grid(cell.overrides)))
        if self._is_compared(cell.table):
            configs = [configs[0].model_copy(update={"seed": seed}) for seed in fresh_seeds(configs[0])]
        cell.runs = [self.runner.prepare(config, f"{cell.label}, seed {config.seed}") for config in configs]

    def run(self) -> list[Grid]:
        """Tune, and then score. Returns the grids that hold the tables' results."""
        tuned = [(cell, cell.sweep) for cell in self._cells if cell.sweep]
        self._grid.open()
        self._write_index()
        run_trials([sweep for _, sweep in tuned], self.runner)

        confirmations = [sweep.confirmation() for _, sweep in tuned]
        for (cell, _), confirmation in zip(tuned, confirmations, strict=True):
            cell.runs = list(confirmation.runs.values())
        self._write_index()
        grids = [self._grid, *confirmations]
        total, left = sum(len(grid.runs) for grid in grids), sum(grid.remaining() for grid in grids)
        out.print(f"{total} runs, of which {left} are still to do")
        run_grids(grids, self.runner)
        for (_, sweep), confirmation in zip(tuned, confirmations, strict=True):
            sweep.conclude(confirmation)
        return grids

    def _write_index(self) -> None:
        root = self.runner.root
        layouts = {
            table: Layout(
                title=file.title,
                counts=file.counts,
                compared=self._is_compared(table),
                metrics=file.metrics or self._objectives,
                figures=file.figures,
            )
            for table, file in self._files.items()
        }
        for cell in self._cells:
            layout = layouts[cell.table]
            directories = [run.directory.relative_to(root).as_posix() for run in cell.runs]
            layout.cells.setdefault(cell.row, {})[cell.column] = directories
            if cell.sweep:
                layout.searches.setdefault(cell.row, {})[cell.column] = cell.sweep.root.relative_to(root).as_posix()
        write_index(root, layouts)


def _applies(key: str, own: dict[str, Any]) -> bool:
    """A cell that chooses a group keeps that option's keys."""
    return key.partition(".")[0] not in own or is_shared(key)


def _learners_search(name: str) -> SearchFile:
    """What a sweep file says about its learner. The data, the scenario and the budget are the table's."""
    path = SearchFile.find(name)
    file = read_search(path)
    config = {
        key: value for key, value in flatten(file.config).items() if _is_of_the_learner(key) and key not in file.space
    }
    space = {key: entry for key, entry in file.space.items() if key.partition(".")[0] not in ("dataset", "scenario")}
    return SearchFile(config={"learner": path.stem} | config, space=space)


def _is_of_the_learner(key: str) -> bool:
    return key_of(key).partition(".")[0] in LEARNER_GROUPS
