"""The files of a report, from top to bottom."""

from collections.abc import Sequence
from pathlib import Path

from glnpipe.report import Report, figures, latex, page
from glnpipe.report.comparison import COLUMNS, Comparison
from glnpipe.report.formats import Table, as_csv
from glnpipe.report.groups import differing, group_runs
from glnpipe.report.reading import Contents, read_contents
from glnpipe.report.summary import summary
from glnpipe.report.tables import means_by_phase, tables_of
from glnpipe.report.trials import trials_csv
from glnpipe.support.errors import UserError
from glnpipe.support.files import write_text


def write_report(roots: Sequence[Path]) -> Report:
    """See `build_report`. A file whose source is gone is left as it is."""
    contents, directory = read_contents(roots), _destination(roots)
    if not (contents.results or contents.searches or contents.sheets or contents.awaited):
        places = " or ".join(map(str, roots))
        raise UserError(f"There are no results under {places}. Give the output directory of a run, grid or sweep.")
    if groups := group_runs(contents.results):
        _write_table(summary(groups, differing(groups)), directory / "summary")
    for root, search in contents.searches.items():
        if search.trials:
            write_text(root / "trials.csv", trials_csv(search))
    comparisons = {
        name: Comparison(sheet, contents) for name, sheet in contents.sheets.items() if sheet.layout.compared
    }
    tables = _write_tables(contents, comparisons, directory)
    report = Report(contents, tables, directory / "report.html", _write_comparisons(comparisons, directory))
    page.write(report, groups, figures.write_figures(contents, directory / "figures"))
    return report


def _destination(roots: Sequence[Path]) -> Path:
    if len({root.resolve() for root in roots}) == 1:
        return roots[0]
    parents = {root.resolve().parent for root in roots}
    return parents.pop() / "report" if len(parents) == 1 else Path("report")


def _write_table(table: Table, stem: Path) -> None:
    for suffix, text in {"csv": table.csv(), "md": table.markdown(), "tex": latex.tabular(table)}.items():
        write_text(stem.with_name(f"{stem.name}.{suffix}"), text)


def _write_tables(
    contents: Contents, comparisons: dict[str, Comparison], directory: Path
) -> dict[str, dict[str, Table]]:
    tables = {}
    for name, sheet in contents.sheets.items():
        by_ending = comparisons[name].tables() if name in comparisons else tables_of(sheet)
        tables[name] = {name + ending: table for ending, table in by_ending.items()}
        if sheet.results():
            for file, table in tables[name].items():
                _write_table(table, directory / "tables" / file)
    if any(sheet.results() for sheet in contents.sheets.values()):
        everything = [table for each in tables.values() for table in each.values()]
        write_text(directory / "tables.tex", latex.document(everything))
        if means := means_by_phase(contents.sheets):
            write_text(directory / "tables.csv", means)
    return tables


def _write_comparisons(comparisons: dict[str, Comparison], directory: Path) -> Path | None:
    """Several comparisons each get a file, and share comparison.csv under one more column."""
    lines = {name: list(comparison.lines()) for name, comparison in comparisons.items()}
    if not any(lines.values()):
        return None
    path = directory / "comparison.csv"
    if len(lines) == 1:
        write_text(path, as_csv([COLUMNS, *lines.popitem()[1]]))
        return path
    for name, own in lines.items():
        write_text(directory / "tables" / f"{name}-comparison.csv", as_csv([COLUMNS, *own]))
    write_text(path, as_csv([[*COLUMNS, "table"], *([*line, name] for name, own in lines.items() for line in own)]))
    return path
