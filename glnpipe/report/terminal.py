"""What the commands print."""

from pathlib import Path
from typing import TYPE_CHECKING

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from glnpipe.report import Report
from glnpipe.report.formats import Table
from glnpipe.report.trials import verdict
from glnpipe.results import metrics
from glnpipe.results.record import FILE, Result
from glnpipe.support.console import out
from glnpipe.support.text import percent, short

if TYPE_CHECKING:
    from optuna.trial import FrozenTrial

    from glnpipe.results.storage import Manifest

_CLASS_COLUMNS = 12


def print_table(table: Table) -> None:
    """At its natural width: a narrow terminal wraps lines, and hides no digit."""
    grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for index, name in enumerate(table.header):
        grid.add_column(Text(name), justify="right" if index else "left")
    for row in table.rows:
        grid.add_row(*map(Text, row))
    out.print(f"\n{table.title}", style="bold")
    Console(width=1000).print(grid)


def outcome(result: Result) -> str:
    if result.state == "complete":
        return f"accuracy {percent(result.final_accuracy)}" + f", BWT {percent(result.bwt)}" * (result.bwt is not None)
    return f"failed ({result.error})" if result.error else f"pruned after phase {len(result.accuracy)}"


def print_phase(result: Result) -> None:
    """Print the latest phase of a run, under a header if it is the first."""
    shown = len(result.classes) if len(result.classes) <= _CLASS_COLUMNS else 0
    header = ["Phase", "Samples", "Mean", "BWT", *map(str, result.classes[:shown])]
    phase = len(result.accuracy)
    scores = [result.accuracy[-1], metrics.bwt(result.class_accuracy)[-1], *result.class_accuracy[-1][:shown]]
    row = [str(phase), str(sum(result.train_counts[phase - 1])), *map(percent, scores)]
    if phase == 1:
        out.print(f"\n{result.name}: {result.split} accuracy in percent", style="bold")
    for cells in [header, row] if phase == 1 else [row]:
        out.print("  ".join(cell.rjust(max(len(name), 5)) for cell, name in zip(cells, header, strict=True)))


def print_run(result: Result, directory: Path) -> None:
    scores = ", ".join(f"{name} {percent(value)}" for name, value in result.scores().items() if value is not None)
    out.print(f"\n{scores}\nResult: {directory / FILE} ({sum(result.seconds.values()):.1f} s)")


def print_report(report: Report, tables: list[str] | None = None) -> None:
    print_table(report.summary)
    for name, table in report.tables.items():
        if tables is None or name in tables:
            print_table(table)
    out.print(f"\nReport: {report.page}")


def print_grid(names: list[str], results: list[Result]) -> None:
    rows = [
        [
            name or result.name,
            *map(percent, [result.final_accuracy, result.average_accuracy, result.bwt, result.forgetting]),
        ]
        for name, result in zip(names, results, strict=True)
    ]
    print_table(Table("Scores in percent", ["Run", "Final", "Average", "BWT", "Forgetting"], rows))


def print_sweep(manifest: "Manifest", best: list["FrozenTrial"], page: Path) -> None:
    keys = [key for key in manifest.parameters if any(key in trial.params for trial in best)]
    rows = [
        [str(trial.number), *map(percent, trial.values), *(short(trial.params.get(key, "")) for key in keys)]
        for trial in best
    ]
    print_table(Table("Best trials, on the validation split", ["Trial", *manifest.objectives, *keys], rows))
    out.print("", *verdict(manifest), f"Report: {page}", sep="\n")
    if winner := manifest.winner:
        more = "split=validation" + f" scenario.phases={winner.phases}" * bool(winner.phases)
        out.print(f"Repeat the best (add {more} to score it as its trial was):\n  {winner.command}")
