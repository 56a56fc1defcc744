"""`dataset=table`: a CSV, spreadsheet or Parquet file with one row for each sample."""

import itertools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import validate_call

from glnpipe.data.names import LabelCase, find_name, join_spellings
from glnpipe.data.sources.base import Label, Samples, Source, existing, in_memory, listing
from glnpipe.data.tables.cells import Cells
from glnpipe.data.tables.columns import Column, choose_columns
from glnpipe.data.tables.files import read_table
from glnpipe.data.tables.matrix import Missing, feature_matrix
from glnpipe.data.tables.numbers import Decimal
from glnpipe.data.tables.rows import drop_rows_without_a_label, drop_rows_without_a_sample
from glnpipe.data.tables.split_column import divide
from glnpipe.data.tables.vectors import spread_vectors
from glnpipe.support.errors import UserError


class Table(Source):
    """docs/data.md describes the settings.

    Args:
        path: The table.
        test_path: A second table, which is the test split.
        label: The column of classes.
        ignore: Columns that are not features.
        keep: Columns that are features, though they look like ids or like the label.
        categories: Columns to read as categories, though they look like numbers or free text.
        decimal: The decimal mark.
        missing: What a missing number leads to. "drop" also leaves out rows without a label.
        label_case: Whether labels that differ only in case are one class.
    """

    @validate_call(config={"coerce_numbers_to_str": True})
    def __init__(
        self,
        *,
        path: str,
        test_path: str | None = None,
        label: str = "label",
        ignore: Sequence[str] = (),
        keep: Sequence[str] = (),
        categories: Sequence[str] = (),
        decimal: Literal["auto", "point", "comma"] = "auto",
        missing: Missing = "refuse",
        label_case: LabelCase = "auto",
    ) -> None:
        self.path = existing(Path(path).expanduser(), "dataset.path")
        self.test_path = existing(Path(test_path).expanduser(), "dataset.test_path") if test_path else None
        self.label, self.ignore, self.keep, self.categories = label, ignore, keep, categories
        self.decimal = None if decimal == "auto" else decimal
        self.missing, self.label_case = missing, label_case

    def open(self) -> Samples:
        import pandas as pd

        train = self._read(self.path, [], None)
        if self.test_path:
            classes = set(train.text(self._label_column(train)))
            tables = [train, self._read(self.test_path, classes, train.decimal)]
        else:
            tables = divide(train, spared=[self.label, *self.ignore, *self.keep, *self.categories])
        labels, notes = join_spellings([name for table in tables for name in self._pop_labels(table)], self.label_case)
        ignore, keep, categories = (self._columns_named(train, key) for key in ("ignore", "keep", "categories"))
        for table in tables:
            _leave_out(table, ignore)
            spread_vectors(table)

        y, names = pd.factorize(np.array(labels[: len(train.rows)], object))
        columns, left_out = choose_columns(train, y, names, keep, categories, flag_missing=self.missing == "flag")
        notes += _column_notes(columns, left_out)
        if not columns:
            raise UserError(f"{self.path} has no column of features. {' '.join(notes) or 'Check the file.'}")
        matrices, usable = zip(*(feature_matrix(table, columns, self.missing) for table in tables), strict=True)
        x, is_usable = np.concatenate(matrices), np.concatenate(usable)
        if not is_usable.all():
            notes.append(f"Left out {np.sum(~is_usable):,} of {len(x):,} rows for a missing number.")
            x, labels = x[is_usable], list(itertools.compress(labels, is_usable))
        return in_memory(
            x,
            labels,
            test=sum(map(np.count_nonzero, usable[1:])),
            columns=[feature for column in columns for feature in column.features],
            notes=train.notes + notes + [f"Test table: {note}" for table in tables[1:] for note in table.notes],
            recipe={
                "columns": [vars(column) for column in columns],
                "ignored": ignore,
                "decimal": train.decimal,
                "missing": self.missing,
            },
        )

    def _read(self, path: Path, classes: Collection[str], usual: Decimal) -> Cells:
        cells = read_table(path, [self.label], [self.label, *self.ignore, *self.categories], self.decimal, usual)
        label = self._label_column(cells)
        if len(cells.rows) and not np.isscalar(cells.columns[label][0]):
            raise cells.error(0, label, "is not a single label. Give each row a name or a number.")
        drop_rows_without_a_sample(cells, label, classes)
        if self.missing == "drop":
            drop_rows_without_a_label(cells, label)
        if not len(cells.rows):
            raise UserError(f"{path} has no rows with a label. Check that it is the right file.")
        return cells

    def _label_column(self, cells: Cells) -> str:
        return cells.name_of(self.label, "a row must name the columns, and dataset.label one of them")

    def _pop_labels(self, cells: Cells) -> list[Label]:
        """Take the labels out of `cells`. They are integers where the file stores such, and otherwise text."""
        name = self._label_column(cells)
        text, column = cells.text(name), cells.columns.pop(name)
        if (is_empty := text == "").any():
            raise UserError(
                f"{cells.path}: row {cells.rows[is_empty.argmax()]} has no label. "
                "Fill it in, or leave such rows out with dataset.missing=drop."
            )
        return column.tolist() if column.dtype.kind in "iu" else text.tolist()

    def _columns_named(self, cells: Cells, key: str) -> list[str]:
        return [
            cells.name_of(name, f"dataset.{key} must name columns other than the label") for name in getattr(self, key)
        ]


def read_new_rows(path: Path, recipe: dict[str, Any], label: str, classes: Collection[str]) -> tuple[Cells, np.ndarray]:
    """A table's cells, and its features as `recipe` says. The column `label`, of `classes`, need not be there."""
    columns = [Column(**column) for column in recipe["columns"]]
    known = {name for column in columns for name in (column.name, column.name.removesuffix("[0]"))}
    text = [label, *recipe["ignored"], *(column.name for column in columns if column.categories is not None)]
    cells = read_table(path, known, text, usual=recipe["decimal"])
    if found := find_name(label, cells.columns):
        drop_rows_without_a_sample(cells, found, classes)
    _leave_out(cells, [label, *recipe["ignored"]])
    spread_vectors(cells)
    x, is_usable = feature_matrix(cells, columns, recipe["missing"])
    if not is_usable.all():
        cells.notes.append(f"Left out for a missing number: row {listing(cells.rows[~is_usable].tolist())}.")
        cells.keep_rows(is_usable)
    return cells, x[is_usable]


def _leave_out(cells: Cells, names: list[str]) -> None:
    for name in names:
        if found := find_name(name, cells.columns):
            del cells.columns[found]


def _column_notes(columns: list[Column], left_out: dict[str, str]) -> list[str]:
    notes = []
    if left_out:
        reasons = listing((f"{name!r} ({reason})" for name, reason in left_out.items()), quoted=False)
        notes.append(f"Left out column {reasons}; dataset.keep overrules this.")
    if categorical := [column.name for column in columns if column.categories is not None]:
        notes.append(f"Made one-hot features of {listing(categorical)}.")
    if flagged := [column.name for column in columns if column.flags_missing]:
        notes.append(f"Flagged the missing numbers of {listing(flagged)}.")
    return notes
