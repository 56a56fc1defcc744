"""Columns with a list of numbers in each cell, such as embeddings."""

import numpy as np

from glnpipe.data.sources.base import MAX_FEATURES, check_limit
from glnpipe.data.tables.cells import Cells, as_text


def spread_vectors(cells: Cells) -> None:
    """Replace each such column `v` of `cells` by the columns `v[0]`, `v[1]` and so on."""
    columns: dict[str, np.ndarray] = {}
    for name, column in cells.columns.items():
        first = next((cell for cell in column if as_text(cell)), None) if column.dtype == object else None
        if isinstance(first, np.ndarray) or (isinstance(first, str) and _vector(first) is not None):
            columns |= {f"{name}[{position}]": values for position, values in enumerate(_matrix(cells, name).T)}
        elif isinstance(first, dict | list | bytes):
            raise cells.error(0, name, "holds neither a number nor text. Leave the column out with dataset.ignore.")
        else:
            columns[name] = column
    cells.columns = columns


def _matrix(cells: Cells, name: str) -> np.ndarray:
    vectors = [_vector(cell) for cell in cells.columns[name]]
    length = next((len(vector) for vector in vectors if vector is not None), 0)
    check_limit(length, MAX_FEATURES, "features", "Reduce them first.")
    for position, vector in enumerate(vectors):
        if vector is None or len(vector) != length:
            raise cells.error(
                position,
                name,
                f"is no list of {length or 'plain'} numbers. Mend it, or leave the column out with dataset.ignore.",
            )
    return np.array(vectors)


def _vector(cell: object) -> np.ndarray | None:
    """An array as it is, or the numbers in text such as `[0.1, 0.2]`."""
    if isinstance(cell, np.ndarray):
        return cell if cell.dtype.kind in "biuf" else None
    if not (isinstance(cell, str) and cell.startswith("[") and cell.rstrip().endswith("]")):
        return None
    try:
        return np.array(cell.strip("[] ").replace(",", " ").split(), np.float32)
    except ValueError:
        return None
