"""Views of the results on disk: terminal, tables, figures and report.html."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glnpipe.report.formats import Table


@dataclass
class Report:
    root: Path
    page: Path
    summary: "Table"
    tables: "dict[str, Table]"

    def __str__(self) -> str:
        return str(self.page)


def build_report(*roots: Path) -> Report:
    """Rebuild the tables and the page of the results under `roots`, which may still be growing."""
    from glnpipe.report import page, tables, trials
    from glnpipe.results.record import read_all
    from glnpipe.support.errors import UserError

    root = roots[0]
    results, damaged = read_all(root)
    search = trials.read_search(root)
    if not results and not search:
        raise UserError(f"There are no results under {root}. Give the output directory of a run, grid or sweep.")
    summary, named = tables.summary(results), tables.write_reproduction(root, results)
    summary.write(root / "summary")
    return Report(root, page.write(root, results, damaged, search, named), summary, named)
