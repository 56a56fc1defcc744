"""Which figures a report has. Matplotlib is loaded only for one that is new, or whose results have changed."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from glnpipe.report.groups import group_runs, sets_the_task, telling
from glnpipe.results.record import Result
from glnpipe.support.console import err
from glnpipe.support.errors import UserError
from glnpipe.support.files import digest, file_digest, write_text

if TYPE_CHECKING:
    from glnpipe.report.reading import Contents, Sheet

KINDS = ("curves", "scores", "memory", "classes", "shares", "first_class", "separability", "saliency")
_GRID_ROWS = 120  # more would not be legible

Runs = dict[Path, Result]  # replicates
Columns = dict[str, dict[str, Runs]]  # column, row


@dataclass
class Plan:
    """A figure to draw. Columns are never averaged: each has its own panels."""

    kind: str
    title: str
    columns: Columns
    metrics: list[str] = field(default_factory=lambda: ["final_accuracy"])
    table: str | None = None

    def key(self) -> str:
        """A digest of all that the figure depends on."""
        results = [
            [column, row, [result.model_dump(exclude={"confusion"}) for result in runs.values()]]
            for column, rows in self.columns.items()
            for row, runs in rows.items()
        ]
        code = [file_digest(path) for path in sorted(Path(__file__).parent.glob("*.py"))]
        return digest([self.kind, self.title, self.metrics, results, code])


def write_figures(contents: Contents, folder: Path) -> dict[Path, Plan]:
    """Draw each figure as PNG and PDF. One that cannot be drawn joins the problems. Returns the plans by PNG file."""
    plans = {} if contents.sheets else _grid_plans(contents)
    for name, sheet in contents.sheets.items():
        plans |= _sheet_plans(name, sheet)
    drawn = {}
    for name, plan in plans.items():
        if not plan.columns:
            continue
        file = quote(name, safe=" +=,()") if "/" in name or "\\" in name else name
        png, pdf, stamp, key = folder / f"{file}.png", folder / f"{file}.pdf", folder / f".{file}.key", plan.key()
        try:
            if not (png.exists() and pdf.exists() and stamp.exists() and stamp.read_text() == key):
                from glnpipe.report.figures.drawing import draw

                draw(plan, [png, pdf])
                write_text(stamp, key)
            drawn[png] = plan
        except UserError as error:
            contents.problems.append(f"Figure {name} is not drawn. {error}")
            err.print(contents.problems[-1])
    return drawn


def _grid_plans(contents: Contents) -> dict[str, Plan]:
    groups = group_runs({path: result for path, result in contents.grid_results().items() if result.trial is None})
    if not 0 < len(groups) <= _GRID_ROWS:
        return {}
    keys = telling(groups)
    task, method = [key for key in keys if sets_the_task(key)], [key for key in keys if not sets_the_task(key)]
    if not method:  # one method on several tasks: those share a panel
        task, method = [], keys or ["learner"]
    columns: Columns = defaultdict(dict)
    for group in groups:
        columns[group.name(task)][group.name(method)] = group.runs
    return {"curves": Plan("curves", "Accuracy by phase", columns), "scores": Plan("scores", "Final scores", columns)}


def _sheet_plans(name: str, sheet: Sheet) -> dict[str, Plan]:
    def plan(kind: str, title: str, rows: list[str]) -> Plan:
        columns: Columns = defaultdict(dict)
        for column in sheet.columns:
            for row in rows or sheet.cells:
                if row in sheet.cells and (runs := sheet.cell(row, column).runs):
                    columns[column][row] = runs
        return Plan(kind, title, columns, sheet.layout.metrics, name)

    plans = {}
    if sheet.layout.compared:
        plans = {f"{name}-{kind}": plan(kind, sheet.layout.title, []) for kind in ("scores", "curves", "memory")}
    prefix = name.removesuffix(sheet.name)  # the directory of a table that lies deeper than the report
    for number, figure in sheet.layout.figures.items():
        plans[prefix + number] = plan(figure.kind, figure.title, figure.rows)
    return plans
