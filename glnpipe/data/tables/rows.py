"""Rows that hold no sample: totals, footnotes, the header again, and those that lack a label."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from glnpipe.data.names import find_name, spelling_key
from glnpipe.data.sources.base import MAX_CLASSES, listing
from glnpipe.data.tables.cells import Cells, names_a_summary

_TOTALS = "total", "subtotal"


def drop_rows_without_a_sample(cells: Cells, label: str, classes: Collection[str] = ()) -> None:
    """Leave those rows out of `cells`, with a note. `label` is the column of classes; known `classes` are spared."""
    labels = cells.text(label)
    counts = Counter(labels)
    # A row is looked at only if its label is not a class's: it is empty, unique, or the name of the column.
    suspects = {text for text, count in counts.items() if count == 1 or spelling_key(text) in ("", spelling_key(label))}
    # Subtotals share a label, but there is at most one for each class.
    suspects |= {text for text, count in counts.items() if count <= len(counts) and spelling_key(text) in _TOTALS}
    suspects = {text for text in suspects if find_name(text, classes) is None}
    positions = [position for position, text in enumerate(labels) if text in suspects]
    wanted = np.ones(len(labels), bool)
    for position in positions[-MAX_CLASSES:]:
        wanted[position] = not _holds_no_sample(cells, position, labels[position])
    if not wanted.all():
        rows = listing(cells.rows[~wanted].tolist())
        cells.notes.append(f"Left out totals, footnotes or repeated headers: row {rows}.")
        cells.keep_rows(wanted)


def drop_rows_without_a_label(cells: Cells, label: str) -> None:
    """Leave those rows out of `cells`, with a note."""
    has_label = cells.text(label) != ""
    if not has_label.all():
        cells.notes.append(f"Left out {np.sum(~has_label):,} of {len(has_label):,} rows for a missing label.")
        cells.keep_rows(has_label)


def _holds_no_sample(cells: Cells, position: int, label: str) -> bool:
    row = cells.row(position)
    filled = [cell for cell in row if cell]
    is_header = all(cell in (name, "") for cell, name in zip(row, cells.columns, strict=True))
    is_footnote = len(filled) == 1 and row[0] != "" and any(map(str.isalpha, row[0]))
    is_summary = names_a_summary(label) or (not label and any(map(names_a_summary, filled)))
    return is_header or is_footnote or is_summary
