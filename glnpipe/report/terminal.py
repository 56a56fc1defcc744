"""What the commands print. A single run needs only `print_phases` and `print_run`, which load nothing heavy."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.cells import cell_len
from rich.text import Text

from glnpipe.report import Report, caveats, trials
from glnpipe.report.formats import Bold, Table
from glnpipe.report.groups import group_runs, telling
from glnpipe.report.measures import Measure, scores
from glnpipe.report.summary import summary
from glnpipe.results import metrics
from glnpipe.results.record import FILE, Result
from glnpipe.support.console import out
from glnpipe.support.text import count, percent

if TYPE_CHECKING:
    from glnpipe.report.reading import Contents
    from glnpipe.results.study import Search

_CLASS_COLUMNS = 12
_BEST_TRIALS = 5
_UNFINISHED_RUNS = 10


def _print_row(cells: Sequence[str], widths: Sequence[int], labels: int = 0) -> None:
    """At its natural width: a narrow terminal wraps lines, and hides no digit."""
    texts = []
    for column, (cell, width) in enumerate(zip(cells, widths, strict=True)):
        text = Text(cell, style="bold" if isinstance(cell, Bold) else "")
        text.align("left" if column < labels else "right", max(width, text.cell_len))
        texts.append(text)
    line = Text("  ").join(texts)
    line.rstrip()
    out.print(line)


def print_table(table: Table) -> None:
    """Where the output has no bold, such as in a log file, a star takes its place."""
    rows, notes = table.rows, table.notes
    if not out.is_terminal:
        rows = [[f"*{cell}" if isinstance(cell, Bold) else cell for cell in row] for row in rows]
        notes = [note.replace("Bold:", "Starred:") for note in notes]
    widths = [max(map(cell_len, column)) for column in zip(table.header, *rows, strict=True)]
    out.print(f"\n{table.title}", style="bold")
    _print_row(table.header, widths, table.labels)
    out.print("─" * (sum(widths) + 2 * len(widths) - 2))
    for row in rows:
        _print_row(row, widths, table.labels)
    for note in notes:
        out.print(note, style="dim")


def print_phases(result: Result, start: int) -> None:
    """Print a run's phases from `start` on, under the header if that is 0, so that the table grows as it runs."""
    shown = len(result.classes) if len(result.classes) <= _CLASS_COLUMNS else 0
    header = ["Phase", "Samples", "Mean", "BWT", *map(str, result.classes[:shown])]
    widths = [5, 7, 5, 6, *(max(cell_len(name), 5) for name in header[4:])]
    if start == 0:
        out.print(f"\n{result.name}: {result.split} accuracy in percent", style="bold")
        _print_row(header, widths)
    bwt = metrics.bwt(result.class_accuracy)
    for t in range(start, len(result.accuracy)):
        values = [result.accuracy[t], bwt[t], *result.class_accuracy[t][:shown]]
        _print_row([str(t + 1), str(sum(result.train_counts[t])), *map(percent, values)], widths)


def print_run(result: Result, directory: Path) -> None:
    """The lines that close a single run."""
    texts = ", ".join(f"{name} {Measure.named(name).text([value])}" for name, value in scores(result).items())
    out.print(f"\n{texts}")
    _print_caveats(caveats.of_runs([result]))
    out.print(f"Result: {directory / FILE} ({sum(result.seconds.values()):.1f} s)")


def print_report(report: Report, tables: list[str] | None = None) -> None:
    """Print a grid's scores, each search's standing, the tables, and where the page is.

    Args:
        report: From `build_report`.
        tables: The names of the tables to print, which leaves out runs that are in none. None prints everything.
    """
    contents = report.contents
    if not tables:
        _print_grid(contents)
    tuning = {cell.search for sheet in contents.sheets.values() for cell in sheet.all_cells()}
    for root, search in contents.searches.items():
        if root not in tuning:
            _print_search(
                search, contents.results_of(root).values(), "" if root == contents.base else f"{contents.label(root)}: "
            )
    for name, written in report.tables.items():
        if tables is None or name in tables:
            for table in written.values():
                print_table(table)
            _print_caveats(caveats.of_table(contents, contents.sheets[name]))
    out.print()
    if any(sheet.results() for sheet in contents.sheets.values()):
        out.print(f"Tables and figures: {report.page.parent}")
    out.print(f"Report: {report.page}")


def _print_grid(contents: Contents) -> None:
    results = contents.grid_results()
    if groups := group_runs(results):
        print_table(summary(groups, telling(groups) or ["learner"], "Scores; fractions in percent"))
        _print_caveats(caveats.of_runs(results.values()))
    unfinished = [result for result in results.values() if result.state != "complete"]
    if unfinished or contents.awaited:
        out.print()
    for result in unfinished[:_UNFINISHED_RUNS]:
        out.print(f"{result.name}: {trials.ending(result)}")
    if len(unfinished) > _UNFINISHED_RUNS:
        out.print(f"... and {len(unfinished) - _UNFINISHED_RUNS:,} more that are not complete")
    if contents.awaited:
        out.print(f"Not yet begun: {count(contents.awaited, 'run')}")


def _print_search(search: Search, results: Iterable[Result], prefix: str) -> None:
    out.print(f"\n{prefix}{trials.progress(search)}")
    if front := trials.pareto_front(search):
        print_table(trials.trials_table(search, front, "Best trials, on the validation split: the Pareto front"))
    elif search.ranked:
        print_table(trials.trials_table(search, search.ranked[:_BEST_TRIALS], "Best trials, on the validation split"))
    out.print("", *trials.verdict(search) or [trials.standing(search)], sep="\n")
    _print_caveats([*caveats.of_search(search), *caveats.of_trials(results)])
    if command := trials.best_command(search):
        out.print(f"Repeat the best (add {trials.trial_overrides(search)} to score it as its trial was):\n  {command}")


def _print_caveats(lines: list[str]) -> None:
    for line in lines:
        out.print(line, style="yellow")
