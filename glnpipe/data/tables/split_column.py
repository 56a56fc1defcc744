"""A column that says which split each row belongs to."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from glnpipe.data.names import find_name
from glnpipe.data.sources.base import listing
from glnpipe.data.sources.split_names import scored_split, split_named, split_notes
from glnpipe.data.tables.cells import Cells
from glnpipe.support.errors import UserError

_MOST_NAMES = 10


def divide(cells: Cells, spared: Collection[str]) -> list[Cells]:
    """Move the test rows out of `cells`, if there is such a column and it is not `spared`.

    Returns `[cells, test]`, or else `[cells]`.
    """
    name = next((name for name in cells.columns if _holds_splits(cells, name) and not find_name(name, spared)), None)
    if name is None:
        return [cells]
    text = cells.text(name)
    splits = {cell: split for cell in set(text) if (split := split_named(cell))}
    if not (is_named := np.isin(text, list(splits))).all():
        problem = f"holds {text[is_named.argmin()]!r}, which is no split. Remove such rows, or use dataset.ignore."
        raise cells.error(int(is_named.argmin()), name, problem)
    scored = sorted(cell for cell, split in splits.items() if split == scored_split(splits.values()))
    if len({cell.casefold() for cell in scored}) > 1:
        raise UserError(f"{cells.path}: column {name!r} has several test splits, {listing(scored)}. Keep one of them.")

    del cells.columns[name]
    cells.notes += [f"Took the split from column {name!r}.", *split_notes(splits.values())]
    test, is_test = replace(cells, notes=[]), np.isin(text, scored)
    cells.keep_rows(~is_test)
    test.keep_rows(is_test)
    return [cells, test]


def _holds_splits(cells: Cells, name: str) -> bool:
    if cells.columns[name].dtype != object:
        return False
    texts = {cell for cell in cells.columns[name] if isinstance(cell, str)}
    splits = set(map(split_named, texts)) if len(texts) <= _MOST_NAMES else set()
    return "train" in splits and bool(splits & {"val", "test"})
