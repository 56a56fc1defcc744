"""The commands that train, for the command line and for Python alike: `search` does the work, `report` shows it."""

import difflib
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from glnpipe.config.compose import Composer
from glnpipe.config.files import SearchFile, TableFile
from glnpipe.config.mistakes import warn_of_unused
from glnpipe.config.overrides import is_varied, key_of, merged
from glnpipe.report import build_report, terminal
from glnpipe.results.identity import changes
from glnpipe.results.metrics import METRICS
from glnpipe.results.record import FILE, PROGRESS, Result, read_all
from glnpipe.search.runs import Preparer, Recorder, perform
from glnpipe.support.console import err
from glnpipe.support.errors import UserError, choose_from
from glnpipe.support.files import check_locks, digest, try_lock
from glnpipe.tracking.runs import Tracker

if TYPE_CHECKING:
    from glnpipe.search.grid import Grid

THESIS = ["4.1", "4.2", "4.3", "4.4", "4.5", "linear", "encoders", "gatings", "permuted", "saliency"]
_NOT_IN_NAMES = "sweep.", "wandb.", "device", "hydra"
_NOT_REPEATED = (
    "Warning: the accuracies differ from the earlier run's, under the same settings, data and code. "
    "Another processor, thread count or library version rounds differently, or the learner ignores its seed."
)

Results = dict[str, Result]  # by directory, within the command's


def run(compose: Composer, overrides: list[str], earlier: Result | None = None, quiet: bool = False) -> Result:
    """One run, in this process. If it repeats an `earlier` one, it says what has changed since."""
    config, prepare = compose(overrides), Preparer()
    warn_of_unused(overrides, [config])
    for override in overrides:
        if key_of(override).startswith("sweep."):
            err.print(f"Warning: {override} has no effect on a single run.")
    run = prepare(config, f"{config.learner.name} on {config.dataset.name}, {config.scenario.name}, seed {config.seed}")
    default = f"outputs/runs/{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    run.directory = Path(config.output or default).expanduser()
    check_locks(run.directory)
    if not (lock := try_lock(run.directory)):
        raise UserError(f"Another command is writing to {run.directory}. Give another output=.")
    recorder = Recorder(Tracker(config.wandb, run.directory))
    printed = 0  # phases

    def watch(so_far: Result) -> None:
        nonlocal printed
        recorder.update(run, so_far)
        if not quiet:
            terminal.print_phases(so_far, start=printed)
            printed = len(so_far.accuracy)

    try:
        if (run.directory / FILE).exists():
            raise UserError(f"{run.directory} already holds a result. Give another output=, or delete it.")
        if earlier and (differences := _differences(earlier, run.blank)):
            err.print(f"Warning: the result may differ, since {' and '.join(differences)}.")
        recorder.update(run, run.blank)
        result = perform(run, prepare.features(config), watch)
        recorder.finish(run, result)
        if not quiet:
            terminal.print_run(result, run.directory)
    finally:
        (run.directory / PROGRESS).unlink(missing_ok=True)
        lock.release()
        recorder.tracker.close()
    if earlier and earlier.identity == result.identity and earlier.state == "complete":
        is_same = earlier.class_accuracy == result.class_accuracy
        err.print("The accuracies are those of the earlier run." if is_same else _NOT_REPEATED)
    return result


def _differences(earlier: Result, blank: Result) -> list[str]:
    """What has changed since an earlier run, other than by the user's overrides."""
    shared = {name: value for name, value in blank.sources.items() if name in earlier.sources}
    change = changes({name: earlier.sources[name] for name in shared}, shared)
    old, new = earlier.config.get("versions", {}), blank.config["versions"]
    libraries = [
        f"{name} went from {old[name]} to {new[name]}" for name in new if old.get(name, new[name]) != new[name]
    ]
    return [change, *libraries] if change else libraries


def grid(compose: Composer, overrides: list[str]) -> Results:
    """Every combination of the overrides' values."""
    from glnpipe.search.grid import Grid, run_grids
    from glnpipe.search.launch import Runner

    varied = [key_of(override) for override in overrides if is_varied(override)]
    if fixed := [key for key in varied if key.split(".")[0] in ("output", "wandb", "sweep", "hydra")]:
        raise UserError(f"A grid has one {fixed[0]}. Give it a single value.")
    points = compose.grid(overrides)
    configs = list(map(compose, points))
    warn_of_unused(overrides, configs)
    runner = Runner(compose, points[0], configs[0], f"outputs/grid-{_name_for(overrides)}")
    names = (" ".join(item for item in point if key_of(item) in varied) for point in points)
    grid = Grid(list(map(runner.prepare, configs, names, strict=True)), runner.root / "runs")
    with runner.recording():
        grid.open()
        run_grids([grid], runner)
    return _shown(runner.root, [grid])


def sweep(compose: Composer, file: SearchFile, name: str, overrides: list[str]) -> Results:
    """A search of the file's space, as the overrides change it, for each data set and scenario."""
    from glnpipe.search.launch import Runner
    from glnpipe.search.space import Space
    from glnpipe.search.sweep import plan_sweeps, run_sweeps

    fixed = [override for override in file.overrides() if key_of(override) not in file.space]
    space = Space(file.space, merged(fixed, overrides), compose)
    first = space.overrides(space.probes()[0])
    runner = Runner(compose, first, compose(first), f"outputs/{name or f'sweep-{_name_for(overrides)}'}")
    sweeps = plan_sweeps(space, name or "sweep", runner)
    with runner.recording(), _reporting_failure(runner.root):
        run_sweeps(sweeps, runner)
    terminal.print_report(build_report(runner.root))
    return read_all(runner.root)[0]


def compare(compose: Composer, learners: list[str], overrides: list[str]) -> tuple[Path, Results]:
    """Tune each learner in each column, and score the winners on the same replicates."""
    from glnpipe.search.tables import COMPARISON, comparison_file

    file = comparison_file(learners, overrides, compose)
    fixed = [item for item in overrides if key_of(item) == "seed" or not is_varied(item)]
    return _tables(compose, {COMPARISON: file}, fixed, f"outputs/compare-{_name_for([*learners, *overrides])}")


def reproduce(compose: Composer, names: list[str], overrides: list[str]) -> None:
    """The tables with these names or paths; by default those of the thesis."""
    paths = map(TableFile.find, names or THESIS)
    _tables(compose, {path.stem: _read_table(path) for path in paths}, overrides, "outputs/reproduce")


def _read_table(path: Path) -> TableFile:
    from glnpipe.report.figures import KINDS

    file = TableFile.read(path)
    figures = file.figures.values()
    rows = [*filter(None, [file.counts]), *file.cells, *(row for figure in figures for row in figure.rows)]
    columns = [column for cells in file.cells.values() for column in cells]
    for words, options in ((rows, file.rows), (columns, file.columns), ([figure.kind for figure in figures], KINDS)):
        if unknown := [word for word in words if word not in options]:
            raise UserError(f"{path} refers to {unknown[0]}, which does not exist. {choose_from(unknown[0], options)}")
    for name in set(file.metrics) - set(METRICS):  # any other name may be a learner's own measurement
        if close := difflib.get_close_matches(name, METRICS, n=1, cutoff=0.85):
            raise UserError(f"{path}: there is no metric {name}. Did you mean {close[0]}?")
    return file


def _tables(
    compose: Composer, files: dict[str, TableFile], overrides: list[str], default_root: str
) -> tuple[Path, Results]:
    from glnpipe.search.tables import Tables

    tables = Tables(files, overrides, compose, default_root)
    with tables.runner.recording(), _reporting_failure(tables.runner.root):
        grids = tables.run()
    return tables.runner.root, _shown(tables.runner.root, grids, list(files))


@contextmanager
def _reporting_failure(root: Path) -> Iterator[None]:
    """A search that gives up still gets its report, which shows the reasons."""
    try:
        yield
    except UserError:
        with suppress(UserError):  # there may be nothing to report
            build_report(root)
        raise


def _shown(root: Path, grids: list[Grid], tables: list[str] | None = None) -> Results:
    """Write the report even if a run has failed, and print it if none has."""
    report = build_report(root)
    results = {
        directory.relative_to(root).as_posix(): result
        for grid in grids
        for directory, result in zip(grid.runs, grid.results(), strict=True)
    }
    terminal.print_report(report, tables)
    return results


def _name_for(overrides: list[str]) -> str:
    """The same for commands that may share a directory."""
    return digest(sorted(item for item in overrides if not key_of(item).startswith(_NOT_IN_NAMES)))[:8]
