"""From a table's cells to its features."""

from typing import Literal

import numpy as np

from glnpipe.data.names import spelling_key
from glnpipe.data.sources.base import MAX_FEATURES, MAX_VALUE, check_limit, listing
from glnpipe.data.tables.cells import Cells
from glnpipe.data.tables.columns import Column, not_a_number
from glnpipe.data.tables.numbers import parse_column

Missing = Literal["refuse", "drop", "flag"]


def feature_matrix(cells: Cells, columns: list[Column], missing: Missing) -> tuple[np.ndarray, np.ndarray]:
    """float32 [rows, features], and whether each row is to be used. `missing` says what a missing number leads to."""
    width = sum(len(column.features) for column in columns)
    check_limit(width, MAX_FEATURES, "features", "Leave some columns out with dataset.ignore.")
    x, is_usable = np.zeros((len(cells.rows), width), np.float32, order="F"), np.ones(len(cells.rows), bool)
    start = 0
    for column in columns:
        name = cells.name_of(column.name, "it needs every column that is learned")
        if column.categories is not None:
            positions = _category_positions(cells, name, column.categories)
            x[positions >= 0, start + positions[positions >= 0]] = 1
        else:
            x[:, start], is_missing = _numbers(cells, name, missing)
            if column.flags_missing:
                x[:, start + 1] = is_missing
            elif missing == "drop":
                is_usable &= ~is_missing
        start += len(column.features)
    return x, is_usable


def _numbers(cells: Cells, name: str, missing: Missing) -> tuple[np.ndarray, np.ndarray]:
    """The column, with 0 where a number is missing, and where that is."""
    values, is_missing = parse_column(cells.columns[name], cells.decimal)
    if (is_bad := np.isnan(values) & ~is_missing).any():
        raise not_a_number(cells, name, int(is_bad.argmax()))
    if (is_huge := np.abs(values) > MAX_VALUE).any():
        problem = f"holds {values[is_huge][0]:g}, and the limit is ±{MAX_VALUE:.0e}"
        raise cells.error(int(is_huge.argmax()), name, f"{problem}. Scale the column, or name it in dataset.ignore.")
    if missing == "refuse" and is_missing.any():
        cell = cells.text(name)[is_missing.argmax()]
        raise cells.error(
            int(is_missing.argmax()),
            name,
            f"{f'holds {cell!r}' if cell else 'is empty'}. Fill in the missing numbers, or learn with "
            "dataset.missing=drop, which leaves out such rows, or dataset.missing=flag, which marks the gap.",
        )
    return np.where(is_missing, 0, values), is_missing


def _category_positions(cells: Cells, name: str, categories: list[str]) -> np.ndarray:
    """Each cell's position among `categories`; -1 if it is empty or new."""
    import pandas as pd

    codes, distinct = pd.factorize(cells.text(name))
    positions = {category: position for position, category in enumerate(categories)}
    keys = [spelling_key(text, match_case=text in positions) for text in distinct]
    if new := [key for key in keys if key and key not in positions]:
        cells.notes.append(
            f"Column {name!r} has categories that the training table lacks, read as none: {listing(new)}."
        )
    return np.array([positions.get(key, -1) for key in keys], int)[codes]
