"""`scenario=custom`: counts that a user gives for each class by name."""

from pathlib import Path

import numpy as np
from pydantic import NonNegativeFloat

from glnpipe.data.names import find_name
from glnpipe.data.scenarios.schedule import Schedule, as_counts, checks_settings
from glnpipe.data.sources.base import Label, existing
from glnpipe.data.tables.counts import read_counts
from glnpipe.support.errors import UserError, choose_from


@checks_settings
def custom(*, classes: list[Label], kept: np.ndarray, counts: str | dict[str, list[NonNegativeFloat]]) -> Schedule:
    """A user's counts.

    Args:
        classes: The data's labels.
        kept: The share of each class that validation leaves. The counts shrink to it.
        counts: `{class: [count in each phase]}`, or the path of a table with a `class` column and one for each phase.

    >>> custom(classes=["cat", "dog"], kept=np.ones(2), counts={"dog": [0, 9], "cat": [8, 1]}).counts.tolist()
    [[8, 0], [1, 9]]
    """
    names = list(map(str, classes))
    if isinstance(counts, str):
        rows, notes = read_counts(existing(Path(counts).expanduser(), "scenario.counts"), names)
    else:
        rows, notes = list(counts.items()), []
    by_class = _by_class(rows, names)
    if len(set(map(len, by_class.values()))) > 1:
        raise UserError("The rows of scenario.counts differ in length. Give every class a count for every phase.")
    table = as_counts(np.transpose([by_class[name] for name in names]), len(names), "custom")
    totals = np.ceil(table.cumsum(0) * kept - 1e-9).astype(int)
    return Schedule(np.diff(totals, axis=0, prepend=0), notes=[f"scenario.counts: {note}" for note in notes])


def _by_class(rows: list[tuple[str, list[float]]], names: list[str]) -> dict[str, list[float]]:
    by_class = {}
    for given, counts in rows:
        name = find_name(given, names) or find_name(given.removeprefix("'"), names)  # as our own CSV files guard `=a`
        if name is None:
            raise UserError(
                f"scenario.counts names the class {given!r}, which the data lack. {choose_from(given, names)}"
            )
        if name in by_class:
            raise UserError(f"scenario.counts names the class {name!r} twice. Give it one row.")
        by_class[name] = counts
    if missing := [name for name in names if not any(by_class.get(name, ()))]:
        raise UserError(f"scenario.counts gives no samples of class {missing[0]!r}. Give every class some.")
    return by_class
