"""report.html: one file with the data, the script and Plotly inside."""

import base64
import gzip
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from glnpipe.report.formats import Table
from glnpipe.report.tables import differences
from glnpipe.results.record import Result
from glnpipe.support.files import write_text


def _packed(result: Result) -> str:
    """What is drawn only for the chosen run. Compressed, so that 1,000 runs of 100 classes stay small."""
    accuracy = [[value and round(100 * value, 1) for value in row] for row in result.class_accuracy]
    details = result.model_dump(include={"classes", "labels", "confusion"}) | {"class_accuracy": accuracy}
    return base64.b64encode(gzip.compress(json.dumps(details, separators=(",", ":")).encode(), 3, mtime=0)).decode()


def write(
    root: Path, results: dict[str, Result], damaged: list[str], search: dict[str, Any] | None, tables: dict[str, Table]
) -> Path:
    from plotly.offline import get_plotlyjs

    runs = [
        result.model_dump(include={"state", "error", "split", "trial", "accuracy", "chance"})
        | {"name": result.name or directory, "directory": directory, "scores": result.scores(), "settings": settings}
        | {"seconds": sum(result.seconds.values()), "details": _packed(result)}
        for (directory, result), settings in zip(results.items(), differences(results.values()), strict=True)
    ]
    here = files("glnpipe.report")
    page = jinja2.Template((here / "page.html").read_text("utf-8"), autoescape=True).render(
        title=root.resolve().name,
        data={"runs": runs, "search": search},
        search=search,
        tables=tables.values(),
        damaged=damaged,
        plotly=get_plotlyjs(),
        script=(here / "page.js").read_text("utf-8"),
    )
    write_text(root / "report.html", page)
    return root / "report.html"
