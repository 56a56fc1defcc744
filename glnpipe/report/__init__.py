"""Views of the results on disk: terminal, tables, figures and report.html. Importing this loads none of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glnpipe.report.formats import Table
    from glnpipe.report.reading import Contents


@dataclass
class Report:
    """What `build_report` read and wrote."""

    contents: Contents
    tables: dict[str, dict[str, Table]]  # each layout's tables, by the names of their files
    page: Path
    comparison: Path | None = None  # comparison.csv, if a table is compared


def build_report(*roots: Path) -> Report:
    """Write the summary, tables, figures and page of the results under `roots`, which may still be growing.

    Args:
        roots: One directory, which gets the files. Of several, they go to `report/` in their common parent, or
            else in the working directory.

    >>> import glnpipe
    >>> _ = glnpipe.run("learner=ncm", "output=outputs/first", quiet=True)
    >>> build_report(Path("outputs")).page.as_posix()
    'outputs/report.html'
    """
    from glnpipe.report.writing import write_report

    return write_report(roots)
