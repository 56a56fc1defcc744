"""A table of text, as CSV and as Markdown. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

_FORMULA = re.compile(r"(?![+-][\d.]+(e[+-]?\d+)?( ± [\d.]+(e[+-]?\d+)?)?$)[=+\-@\t\r]")
_MARKUP = re.compile(r"([\\|*`<\[&$~]|(?<![^\W_])_)")


class Bold(str):
    """A cell that is set in bold."""


@dataclass
class Table:
    """Cells as they are shown.

    >>> print(Table("Scores", ["Learner", "Final"], [["gln", Bold("95.2")]]).markdown())
    | Learner | Final |
    |---|--:|
    | gln | **95.2** |
    <BLANKLINE>
    """

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # the leading columns, which name a row
    notes: list[str] = field(default_factory=list)

    def part(self, columns: Iterable[int]) -> Table:
        """The labels, and these of the other columns."""
        kept = [*range(self.labels), *columns]
        header, *rows = ([row[column] for column in kept] for row in [self.header, *self.rows])
        return replace(self, header=header, rows=rows)

    def without(self, label: str) -> Table:
        """The table without one of its leading columns."""
        gone = self.header.index(label)
        header, *rows = (row[:gone] + row[gone + 1 :] for row in [self.header, *self.rows])
        return replace(self, header=header, rows=rows, labels=self.labels - 1)

    def csv(self) -> str:
        return as_csv([self.header, *self.rows])

    def markdown(self) -> str:
        rule = "|" + "---|" * self.labels + "--:|" * (len(self.header) - self.labels)
        header, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in [self.header, *self.rows])
        notes = [f"\n{_markdown(note)}" for note in self.notes]
        return "\n".join([header, rule, *rows, *notes, ""])


def _markdown(cell: str) -> str:
    text = _MARKUP.sub(r"\\\1", " ".join(cell.split()))
    return f"**{text}**" if isinstance(cell, Bold) else text


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe.

    >>> as_csv([["=1+1", "-3.5", None]])
    "'=1+1,-3.5,\\n"
    """
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row] for row in rows
    )
    return text.getvalue()
