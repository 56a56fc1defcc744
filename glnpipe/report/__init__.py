"""Views of the results on disk: terminal, tables, figures and report.html."""

from pathlib import Path


def build_report(root: Path) -> Path:
    """Rebuild the tables and the page of the results under `root`, which may still be growing."""
    from glnpipe.report import page, tables, trials
    from glnpipe.results.record import read_all
    from glnpipe.support.errors import UserError

    results, damaged = read_all(root)
    search = trials.read_search(root)
    if not results and not search:
        raise UserError(f"There are no results under {root}. Give the output directory of a run, grid or sweep.")
    tables.summary(results).write(root / "summary")
    return page.write(root, results, damaged, search, tables.write_reproduction(root, results))
