"""A table's cells, before anything is known of what they mean."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from glnpipe.data.names import find_name, spelling_key, tidy
from glnpipe.data.tables.numbers import Decimal
from glnpipe.support.errors import UserError, choose_from

_SUMMARY = re.compile(
    r"(grand |sub-?|row |column )?(totals?|sum|mean|average|median|count|all|overall|"
    r"summe|gesamt|somme|totale|totaal)\W*"
)
_ID = re.compile(r"(^|[\W_])(id|ids|idx|index|uid|uuid)$|^(row|no|nr|key|level_0|#\d*|unnamed: \d+)\.?$")
_SUBJECT = re.compile(
    r"(subj|subject|patient|participant|person|speaker|user|session|recording|video)"
    r"[\W_]*(id|no|nr|nbr|num|number|code|name)?"
)


def names_a_summary(text: str) -> bool:
    """Whether `text` is a word such as Total."""
    return bool(_SUMMARY.fullmatch(spelling_key(text)))


def names_an_id(name: str) -> bool:
    """Whether a column's name is one such as `PassengerId`, or stands for no name."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(_ID.search(words))


def names_a_subject(name: str) -> bool:
    """Whether a column's name is one for the sources of samples, of which each may have several rows."""
    return names_an_id(name) or bool(_SUBJECT.fullmatch(spelling_key(name)))


def as_text(cell: object) -> str:
    """A cell as tidy text, which is empty if the cell is."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return tidy(cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell))


@dataclass
class Cells:
    """Each column is an array of numbers, or of objects. Empty cells are NaN."""

    path: Path
    columns: dict[str, np.ndarray]
    rows: np.ndarray  # the number of each row, as a spreadsheet shows it
    decimal: Decimal = "point"
    notes: list[str] = field(default_factory=list)

    def name_of(self, name: str, remedy: str) -> str:
        """How this table spells the column `name`."""
        if (found := find_name(name, self.columns)) is None:
            raise UserError(f"{self.path} has no column {name!r}: {remedy}. {choose_from(name, self.columns)}")
        return found

    def text(self, name: str) -> np.ndarray:
        """A column as an array of tidy strings."""
        import pandas as pd

        codes, distinct = pd.factorize(self.columns[name], use_na_sentinel=False)
        return np.array([as_text(cell) for cell in distinct], object)[codes]

    def row(self, position: int) -> list[str]:
        return [as_text(column[position]) for column in self.columns.values()]

    def keep_rows(self, wanted: np.ndarray) -> None:
        if not wanted.all():
            self.rows = self.rows[wanted]
            self.columns = {name: column[wanted] for name, column in self.columns.items()}

    def error(self, position: int, name: str, problem: str) -> UserError:
        return UserError(f"{self.path}: row {self.rows[position]}, column {name!r} {problem}")
