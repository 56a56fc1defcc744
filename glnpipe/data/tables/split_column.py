"""A column that says which split each row belongs to."""

from collections.abc import Collection

import numpy as np

from glnpipe.data.sources.split_names import scored_split, split_named, split_notes
from glnpipe.data.tables.cells import Cells


def pop_split(cells: Cells, spared: Collection[str], is_used: bool) -> np.ndarray:
    """Take such a column out of `cells`, unless it is `spared`. Returns the rows that it gives to the test split.

    There are none if the table has no such column, or the column is not to be used.
    """
    name = next((name for name in cells.columns if name not in spared and _holds_splits(cells, name)), None)
    none = np.zeros(len(cells.rows), bool)
    if name is None:
        return none
    text = cells.text(name)
    del cells.columns[name]
    if not is_used:
        cells.notes.append(f"Left out the splits in column {name!r}, since there is a test table.")
        return none
    if "" in text:
        raise cells.error(int(np.argmax(text == "")), name, "names no split. Fill it in, or use dataset.ignore.")
    splits = {cell: split for cell in set(text) if (split := split_named(cell))}
    cells.notes += [f"Took the split from column {name!r}.", *split_notes(splits.values())]
    return np.isin(text, [cell for cell, split in splits.items() if split == scored_split(splits.values())])


def _holds_splits(cells: Cells, name: str) -> bool:
    if cells.columns[name].dtype != object:
        return False
    texts = set(cells.text(name)) - {""}
    if not all(map(split_named, texts)):
        return False
    splits = set(map(split_named, texts))
    return "train" in splits and len(splits) > 1
