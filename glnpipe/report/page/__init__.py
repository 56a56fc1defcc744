"""report.html: one file with the data, the scripts and Plotly inside. Every number is computed and rounded here."""

import base64
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from glnpipe.report import Report, caveats, trials
from glnpipe.report.figures import Plan
from glnpipe.report.formats import Bold, Table
from glnpipe.report.groups import Group, differing, sets_the_task, shared, telling
from glnpipe.report.page import runs, searches
from glnpipe.report.palette import COLOURS, GREY
from glnpipe.report.reading import Contents
from glnpipe.report.summary import summary
from glnpipe.report.tables import DIFFERENCE
from glnpipe.support.files import write_text

_SCRIPTS = ["view.js", "plots.js", "tables.js", "run.js", "curves.js", "search.js", "parallel.js", "start.js"]
_COLUMNS = 12  # a wider table is cut into parts, so that it can be printed


def write(report: Report, groups: list[Group], figures: dict[Path, Plan]) -> None:
    """Write the page.

    Args:
        report: What was read, and the tables.
        groups: All complete runs, grouped into replicates.
        figures: The PNG files. Those of tables are shown; a grid's would only repeat the page's own plots.
    """
    from plotly.offline import get_plotlyjs

    contents, common = report.contents, shared(groups)
    scored = [group for group in groups if not contents.is_trial(next(iter(group.runs)))]
    found = [searches.describe(contents, root) for root in contents.searches]
    data = {
        "colours": COLOURS,
        "grey": GREY,
        "groups": [runs.describe_group(contents, group) for group in groups],
        "curves": runs.curve_labels(groups),
        "filters": runs.filters(groups, differing(groups)),
        "taskKeys": [key for key in telling(groups) if sets_the_task(key)],
        "nameKeys": [key for key in telling(scored) if not sets_the_task(key)],
        "runs": {contents.label(directory): runs.packed(contents, directory, common) for directory in contents.results},
        "searches": [search["plots"] for search in found],
        "leadsWithTables": bool(contents.sheets),
    }
    here = files("glnpipe.report.page")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.tests["bold"] = lambda cell: isinstance(cell, Bold)
    environment.filters["parts"] = _parts
    page = environment.from_string((here / "page.html").read_text("utf-8")).render(
        title=contents.base.name,
        contents=contents,
        sheets=[_sheet(report, name, figures) for name in report.tables],
        differences={name: own[name + DIFFERENCE] for name, own in report.tables.items() if name + DIFFERENCE in own},
        scores=_score_tables(contents, scored, differing(groups)),
        unfinished=_unfinished(contents),
        searches=found,
        shared=common,
        data=data,
        style=(here / "page.css").read_text("utf-8"),
        plotly=get_plotlyjs(),
        script="\n".join((here / name).read_text("utf-8") for name in _SCRIPTS),
    )
    write_text(report.page, page)


def _parts(table: Table) -> list[Table]:
    columns = range(table.labels, len(table.header))
    return [table.part(columns[start : start + _COLUMNS]) for start in range(0, len(columns), _COLUMNS)]


def _sheet(report: Report, name: str, figures: dict[Path, Plan]) -> dict[str, Any]:
    images = [
        {"name": path.stem, "title": plan.title, "png": base64.b64encode(path.read_bytes()).decode()}
        for path, plan in figures.items()
        if plan.table == name
    ]
    warnings = caveats.of_table(report.contents, report.contents.sheets[name])
    return {"tables": report.tables[name], "figures": images, "warnings": warnings}


def _score_tables(contents: Contents, groups: list[Group], varied: list[str]) -> list[dict[str, Any]]:
    """One table for each split, so that no sorting ranks test scores against validation scores."""
    tables = []
    for split in ("test", "validation"):
        if own := [group for group in groups if group.first.split == split]:
            keys = telling(own) or [key for key in varied if key in own[0].settings] or ["learner"]
            table = summary(own, keys, f"Scores on {split} data; fractions in percent")
            table = table.without("Split")
            links = [contents.label(next(iter(group.runs))) for group in own]
            tables.append({"id": f"scores-{split}", "table": table, "links": links})
    return tables


def _unfinished(contents: Contents) -> dict[str, Any] | None:
    """The runs without a score, but for trials: their searches list those."""
    found = {
        contents.label(directory): result
        for directory, result in contents.results.items()
        if result.state != "complete" and not contents.is_trial(directory)
    }
    rows = [[result.name or label, trials.ending(result)] for label, result in found.items()]
    table = Table("Runs without a score", ["Run", "State"], rows, labels=2)
    return {"id": "unfinished", "table": table, "links": list(found)} if found else None
