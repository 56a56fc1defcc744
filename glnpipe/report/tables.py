"""The tables that a layout asks for: samples, scores by phase beside the published ones, or scores by column."""

import csv
import functools
import statistics
from collections.abc import Mapping
from typing import Any

from glnpipe.report.formats import Bold, Table, as_csv
from glnpipe.report.groups import visible_settings
from glnpipe.report.measures import Measure, values_of
from glnpipe.report.reading import Cell, Sheet
from glnpipe.results.record import Result
from glnpipe.support.files import bundled
from glnpipe.support.text import percent

DIFFERENCE = "-difference"  # ends the name of the table that holds ours against the published figures
_PHASE_COLUMNS = 20
_THESIS_DATA = "cifar10"


def tables_of(sheet: Sheet) -> dict[str, Table]:
    """The tables of a sheet that is no comparison, by the ending of their names."""
    if sheet.layout.counts:
        runs = _runs(sheet, sheet.layout.counts)
        return {"": _counts(sheet.layout.title, runs[0])} if runs else {}
    if sheet.columns != [""]:
        return {"": by_column(sheet, leaders=set())}
    return _by_phase(sheet)


def cell_text(cell: Cell, metric: str) -> str:
    """A cell's mean and deviation. One that lacks replicates says so."""
    values = values_of(metric, cell.runs.values())
    text = Measure.named(metric).text(values)
    return f"{text} ({len(values)} of {cell.expected})" if 0 < len(values) < cell.expected else text


def by_column(sheet: Sheet, leaders: set[tuple[str, str, str]]) -> Table:
    """Each row's metrics under each column. `leaders` holds the row, column and metric of the cells in bold."""

    def text(row: str, column: str, metric: str) -> str:
        shown = cell_text(sheet.cell(row, column), metric)
        return Bold(shown) if (row, column, metric) in leaders else shown

    title, titles = sheet.layout.title, {metric: Measure.named(metric).label for metric in sheet.layout.metrics}
    results = sheet.results()
    notes = [f"No run has a value for {metric}." for metric in titles if results and not values_of(metric, results)]
    if sheet.columns == [""]:
        rows = [[row, *(text(row, "", metric) for metric in titles)] for row in sheet.cells]
        return Table(title, ["", *titles.values()], rows, notes=notes)
    rows = [
        [label, row, *(text(row, column, metric) for column in sheet.columns)]
        for metric, label in titles.items()
        for row in sheet.cells
    ]
    if len(titles) == 1:
        return Table(title, ["", *sheet.columns], [row[1:] for row in rows], notes=notes)
    return Table(title, ["Metric", "", *sheet.columns], rows, labels=2, notes=notes)


def _runs(sheet: Sheet, row: str) -> list[Result]:
    return list(sheet.cell(row, sheet.columns[0]).runs.values())


def _counts(title: str, result: Result) -> Table:
    rows: list[list[Any]] = [
        [str(label), *counts] for label, *counts in zip(result.classes, *result.train_counts, strict=True)
    ]
    rows.append(["Total", *map(sum, result.train_counts)])
    header = ["Class", *(f"T{t + 1}" for t in range(len(result.train_counts))), "Total"]
    return Table(title, header, [[name, *(str(n or "") for n in counts), str(sum(counts))] for name, *counts in rows])


def _phases(sheet: Sheet) -> int:
    return max((len(result.accuracy) for result in sheet.results()), default=0)


def _phase_values(runs: list[Result], phases: int) -> list[list[float]]:
    """The seeds' values in each of the columns T1, T2, ... and BWT."""
    accuracies = [[run.accuracy[t] for run in runs if t < len(run.accuracy)] for t in range(phases)]
    return [*accuracies, values_of("bwt", runs)]


@functools.cache
def _published() -> dict[tuple[str, str], list[str]]:
    with (bundled("sweeps") / "tables" / "published.csv").open(newline="", encoding="utf-8") as file:
        return {(table, row): values for table, row, *values in csv.reader(file)}


def _by_phase(sheet: Sheet) -> dict[str, Table]:
    phases = _phases(sheet)
    header = ["", *(f"T{t + 1}" for t in range(phases)), "BWT"]
    table, gaps = Table(sheet.layout.title, header, []), {}
    for row in sheet.cells:
        cell, ours = sheet.cell(row, ""), _phase_values(_runs(sheet, row), phases)
        label = f"{row} ({len(cell.runs)} of {cell.expected})" if len(cell.runs) < cell.expected else row
        table.rows.append([label, *(percent(*values) for values in ours)])
        if len(theirs := _published().get((sheet.name, row), [])) == phases + 1:
            table.rows.append([f"{row} (thesis)", *theirs])
            if all(ours):
                gaps[row] = [100 * statistics.fmean(a) - float(b) for a, b in zip(ours, theirs, strict=True)]
    if phases > _PHASE_COLUMNS:
        step = -(-phases // _PHASE_COLUMNS)
        table = table.part([*range(step, phases, step), phases, phases + 1])
        table.notes.append(f"One phase in {step} is shown. tables.csv has the means of all {phases}.")
    return {"": table, DIFFERENCE: _difference(sheet, header, gaps)} if gaps else {"": table}


def _difference(sheet: Sheet, header: list[str], gaps: Mapping[str, list[float]]) -> Table:
    rows = [[row, *(f"{gap:+z.1f}" for gap in values)] for row, values in gaps.items()]
    finals = [values[-2] for values in gaps.values()]
    notes = [
        f"After the last phase, ours differ from the thesis's by {min(finals):+z.1f} to {max(finals):+z.1f} points."
    ]
    if others := {str(visible_settings(result).get("dataset")) for result in sheet.results()} - {_THESIS_DATA}:
        notes.append(
            f"The thesis used {_THESIS_DATA}, and these runs {', '.join(sorted(others))}: they do not compare."
        )
    return Table(f"Table {sheet.name}: ours minus the thesis's, in points", header, rows, notes=notes)


def means_by_phase(sheets: Mapping[str, Sheet]) -> str | None:
    """The means of all tables by phase as one CSV, in the form of published.csv. None if there are no such tables."""
    by_phase = {
        name: sheet
        for name, sheet in sheets.items()
        if sheet.columns == [""] and not sheet.layout.counts and not sheet.layout.compared
    }
    if not by_phase:
        return None
    phases = max(map(_phases, by_phase.values()))
    lines = [["table", "row", *(f"T{t + 1}" for t in range(phases)), "bwt"]]
    for name, sheet in by_phase.items():
        for row in sheet.cells:
            columns = _phase_values(_runs(sheet, row), phases)
            lines.append([name, row, *(percent(statistics.fmean(values)) if values else "" for values in columns)])
    return as_csv(lines)
