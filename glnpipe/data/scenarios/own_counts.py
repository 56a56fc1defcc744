"""`scenario=custom`: counts that a user gives for each class by name."""

from pathlib import Path

import numpy as np
from pydantic import NonNegativeInt

from glnpipe.data.scenarios.schedule import Schedule, checks_settings
from glnpipe.data.sources.base import Label, existing
from glnpipe.data.sources.table import numbers, read_table
from glnpipe.support.errors import UserError, choose_from


@checks_settings
def custom(*, classes: list[Label], kept: np.ndarray, counts: str | dict[str, list[NonNegativeInt]]) -> Schedule:
    rows = _read_counts(Path(counts).expanduser()) if isinstance(counts, str) else counts
    names = list(map(str, classes))
    if unknown := [name for name in rows if name not in names]:
        raise UserError(
            f"scenario.counts names the class {unknown[0]!r}, which the data lack. {choose_from(unknown[0], names)}"
        )
    if missing := [name for name in names if not any(rows.get(name, ()))]:
        raise UserError(f"scenario.counts gives no samples of class {missing[0]!r}. Give every class some.")
    if len(set(map(len, rows.values()))) > 1:
        raise UserError("The rows of scenario.counts differ in length. Give every class a count for every phase.")
    table = np.array([rows[name] for name in names]).T
    totals = np.ceil(table.cumsum(0) * kept - 1e-9).astype(int)  # validation takes its share of each count
    return Schedule(np.diff(totals, axis=0, prepend=0))


def _read_counts(path: Path) -> dict[str, list[int]]:
    frame = read_table(existing(path, "scenario.counts"), "class")
    if "class" not in frame or frame["class"].duplicated().any():
        raise UserError(f"{path} needs a column 'class' that names each class once, and a column for each phase.")
    values = numbers(frame.drop(columns="class").fillna(0), path)
    if (values < 0).any() or (values % 1).any():
        raise UserError(f"{path} has a negative or fractional count. Give whole numbers of samples.")
    return dict(zip(frame["class"].astype(str).str.strip(), values.astype(int).tolist(), strict=True))
