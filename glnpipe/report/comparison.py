"""A comparison: each cell tested against its column's best, as a table for a paper, its statistics, and a CSV."""

import statistics
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from glnpipe.report import measures
from glnpipe.report.formats import Bold, Table
from glnpipe.report.groups import seed_of
from glnpipe.report.measures import BYTES, SECONDS, Measure, measured, score_names, values_of
from glnpipe.report.reading import Cell, Contents, Sheet
from glnpipe.report.statistics import LEVEL, Estimate, compare
from glnpipe.report.tables import by_column, cell_text
from glnpipe.results.record import Result

COLUMNS = ["row", "column", "metric", "mean", "deviation", "low", "high", "replicates", "p_value", "trials", BYTES]


class Comparison:
    """The statistics of a sheet whose rows met the same replicates.

    Args:
        sheet: The results.
        contents: Holds the searches that tuned the sheet's cells.
    """

    def __init__(self, sheet: Sheet, contents: Contents) -> None:
        self._sheet, self._searches = sheet, contents.searches
        self._metrics = list(dict.fromkeys([*score_names(sheet.results()), SECONDS, *sheet.layout.metrics]))
        self._estimates: dict[tuple[str, str, str], Estimate] = {}
        for column in sheet.columns:
            for metric in self._metrics:
                values = {row: _by_seed(sheet.cell(row, column), metric) for row in sheet.cells}
                for row, estimate in compare(values, Measure.named(metric).higher_is_better).items():
                    self._estimates[row, column, metric] = estimate

    def lines(self) -> Iterator[list[Any]]:
        """One line of `COLUMNS` for each cell and metric, unrounded."""
        for row, cells in self._sheet.cells.items():
            for column, cell in cells.items():
                sizes = values_of(BYTES, cell.runs.values())
                costs = [self._trials(cell), round(statistics.median(sizes)) if sizes else None]
                for metric in self._metrics:
                    if found := self._estimates.get((row, column, metric)):
                        spread = [found.deviation, found.low, found.high]
                        yield [row, column, metric, found.mean, *spread, found.replicates, found.p_value, *costs]

    def tables(self) -> Mapping[str, Table]:
        """The table and its statistics, by the ending of their names."""
        return {"": self._table(), "-statistics": self._statistics()} if self._shown() else {"": self._table()}

    def _trials(self, cell: Cell) -> int | None:
        if cell.search is None:
            return 0
        return self._searches[cell.search].finished if cell.search in self._searches else None

    def _shown(self) -> list[Estimate]:
        return [found for (_, _, metric), found in self._estimates.items() if metric in self._sheet.layout.metrics]

    def _table(self) -> Table:
        sheet = self._sheet
        table = by_column(sheet, {key for key, estimate in self._estimates.items() if estimate.leads})
        table.header += ["Memory", "Time"]
        for cells in table.rows:
            row = sheet.cells[cells[table.labels - 1]]
            cells += _costs(result for cell in row.values() for result in cell.runs.values())
        metrics = ", ".join(sheet.layout.metrics)
        splits = " and ".join(sorted({result.split for result in sheet.results()})) or "test"
        replicates = max((cell.expected for cell in sheet.all_cells()), default=0)
        if replicates > 1:
            table.notes.append(f"Mean ± sample deviation of {metrics} on {splits} data, over {replicates} replicates.")
        elif replicates:
            table.notes.append(f"One replicate of {metrics} on {splits} data: too few for a deviation or a test.")
        if any(estimate.leads for estimate in self._shown()):
            table.notes.append(
                "Bold: the column's best, and what a paired t-test with Holm's correction cannot tell from it "
                f"at the {LEVEL:.0%} level."
            )
        if any(estimate.p_value == 0 for estimate in self._shown()):
            table.notes.append("A row that trails by the same amount in every replicate is not bold, and not tested.")
        table.notes.append("Memory and time are medians over the row's runs.")
        if lacking := sum(len(cell.runs) < max(cell.expected, 1) for cell in sheet.all_cells()):
            table.notes.append(
                f"Incomplete: runs are missing in {lacking} of {len(sheet.all_cells())} cells, so the best may change. "
                "A test uses the seeds that both cells have, and needs two."
            )
        return table

    def _statistics(self) -> Table:
        sheet, rows = self._sheet, []
        for metric in sheet.layout.metrics:
            measure = Measure.named(metric)
            for column in sheet.columns:
                for row in sheet.cells:
                    if found := self._estimates.get((row, column, metric)):
                        cell = sheet.cell(row, column)
                        mean = Bold(cell_text(cell, metric)) if found.leads else cell_text(cell, metric)
                        trials = str(self._trials(cell) or "")
                        numbers = [mean, _interval(found, measure), _p_value(found), trials]
                        rows.append([measure.label, column, row, *numbers, *_costs(cell.runs.values())])
        header = ["Metric", "Column", "", "Mean", "95% interval", "p", "Trials", "Memory", "Time"]
        notes = ["The interval is Student's, for the mean. p is against the column's best, after Holm's correction."]
        if any(estimate.p_value == 0 for estimate in self._shown()):
            notes.append("Constant: behind by the same amount in every replicate, so there is no variance to test by.")
        table = Table(f"{sheet.layout.title}: statistics", header, rows, labels=3, notes=notes)
        if len(sheet.layout.metrics) == 1:
            table = table.without("Metric")
        return table.without("Column") if sheet.columns == [""] else table


def _by_seed(cell: Cell, metric: str) -> dict[int, float]:
    found = {seed_of(result): measured(result) for result in cell.runs.values()}
    return {seed: values[metric] for seed, values in found.items() if metric in values}


def _costs(results: Iterable[Result]) -> list[str]:
    """Medians, since the first run in a process also pays for loading and compiling code."""
    results = list(results)
    sizes, seconds = values_of(BYTES, results), values_of(SECONDS, results)
    return [
        measures.size(statistics.median(sizes)) if sizes else "",
        measures.time(statistics.median(seconds)) if seconds else "",
    ]


def _interval(estimate: Estimate, measure: Measure) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"[{measure.text([estimate.low])}, {measure.text([estimate.high])}]"


def _p_value(estimate: Estimate) -> str:
    if estimate.p_value is None:
        return "best" if estimate.leads else ""
    if estimate.p_value == 0:
        return "constant"
    if estimate.p_value < 0.001:
        return "<0.001"
    if estimate.p_value < LEVEL <= round(estimate.p_value, 3):
        return f"<{LEVEL}"
    return f"{estimate.p_value:.3f}"
