"""The table that `scenario.counts` names: a row for each class, and a column for each phase."""

from pathlib import Path

import numpy as np

from glnpipe.data.names import find_name
from glnpipe.data.sources.base import listing
from glnpipe.data.tables.cells import Cells, names_a_summary, names_an_id
from glnpipe.data.tables.files import read_table
from glnpipe.data.tables.numbers import Decimal, find_decimal, parse_column
from glnpipe.data.tables.rows import drop_rows_without_a_sample
from glnpipe.support.errors import UserError


def read_counts(path: Path, classes: list[str]) -> tuple[list[tuple[str, list[float]]], list[str]]:
    """The name and the counts of each row, and notes on what was left out. `classes` are the data's."""
    cells = read_table(path, known=["class"], text=["class"], decimal="point")  # for the names of its columns
    if (column := find_name("class", cells.columns)) is None:
        raise UserError(f"{path} needs a column 'class' that names each class once, and a column for each phase.")
    cells = read_table(path, known=["class"], text=cells.columns)  # as text, since 3.000 may mean 3000
    drop_rows_without_a_sample(cells, column, classes)

    if not len(cells.rows):
        raise UserError(f"{path} has no rows. Give it one for each class.")

    before_classes = list(cells.columns)[: list(cells.columns).index(column)]
    others = [name for name in cells.columns if name != column]
    decimal = find_decimal({text for name in others for text in cells.text(name)})
    phases = {name: _counts(cells, name, decimal) for name in others if not _is_remark(cells, name)}
    left_out = [name for name in others if name not in phases or _is_index(name, phases[name], name in before_classes)]
    left_out += [name for name in phases if name not in left_out and _is_total(name, phases, left_out)]
    if left_out:
        cells.notes.append(f"Left out row numbers, totals or remarks: column {listing(left_out)}.")
    table = np.array([counts for name, counts in phases.items() if name not in left_out]).reshape(-1, len(cells.rows))
    return list(zip(cells.text(column), table.T.tolist(), strict=True)), cells.notes


def _is_remark(cells: Cells, name: str) -> bool:
    text = "".join(cells.text(name))
    return any(map(str.isalpha, text)) and not any(map(str.isdigit, text))


def _counts(cells: Cells, name: str, decimal: Decimal) -> np.ndarray:
    """Counts are whole. So unless another cell shows the `decimal` mark, one before three digits marks thousands."""
    decimals: list[Decimal] = [decimal] if decimal else ["point", "comma"]
    readings = [parse_column(cells.columns[name], decimal) for decimal in decimals]
    is_missing = readings[0][1]
    counts = np.where(is_missing, 0, np.fmax.reduce([values for values, _ in readings]))
    if (is_bad := ~(counts >= 0) | (counts != np.floor(counts))).any():
        position = int(is_bad.argmax())
        raise cells.error(position, name, f"holds {cells.text(name)[position]!r}. Give a whole number of samples.")
    return counts


def _is_index(name: str, values: np.ndarray, is_before_classes: bool) -> bool:
    counts_up = values[0] <= 1 and (np.diff(values) == 1).all()
    return bool((names_an_id(name) and (is_before_classes or counts_up)) or (is_before_classes and counts_up))


def _is_total(name: str, phases: dict[str, np.ndarray], indices: list[str]) -> bool:
    """By its name, or as the sum of the others where they have a number in their names and it has none."""
    others = [other for other in phases if other != name and other not in indices]
    if len(others) < 2 or _is_numbered(name) or not all(map(_is_numbered, others)):
        return names_a_summary(name) and bool(others)
    return names_a_summary(name) or np.array_equal(sum(phases[other] for other in others), phases[name])


def _is_numbered(name: str) -> bool:
    return any(map(str.isdigit, name))
