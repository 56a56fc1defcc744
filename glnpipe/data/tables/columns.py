"""Which columns become features, and how. The training table decides, and every other table is read alike."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from glnpipe.data import giveaways
from glnpipe.data.names import are_codes, spelling_key
from glnpipe.data.tables.cells import Cells, names_a_subject, names_an_id
from glnpipe.data.tables.numbers import parse_column
from glnpipe.support.errors import UserError

MAX_CATEGORIES = 100

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}\b|(19|20)\d\d-\d\d$|(\d+ days?,? )?\d+:\d\d"
    rf"|\d\d?[-. ]+{_MONTH}[- ,]+\d|{_MONTH}[- ]\d+\b",
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(r"[-+]?\d+(?:[.,]\d+)*\s*([^\d\s.,_-]\D*)")


@dataclass
class Column:
    """A column that is learned: as a number, or else with one feature for each of its `categories`."""

    name: str
    categories: list[str] | None = None
    flags_missing: bool = False  # a number that may be missing has a second feature, which says so

    @property
    def features(self) -> list[str]:
        if self.categories is not None:
            return [f"{self.name}={category}" for category in self.categories]
        return [self.name, f"{self.name} is missing"] if self.flags_missing else [self.name]


def choose_columns(
    cells: Cells,
    y: np.ndarray,
    classes: np.ndarray,
    keep: Collection[str],
    categories: Collection[str],
    flag_missing: bool,
) -> tuple[list[Column], dict[str, str]]:
    """The columns to learn, and for each of the others the reason why not.

    Args:
        cells: The training table, without its labels.
        y: The number of each row's class.
        classes: The label that each of those numbers stands for.
        keep: Columns to learn, whatever they look like.
        categories: Columns to learn as categories, whatever they look like.
        flag_missing: Whether missing numbers get a feature of their own.
    """
    chosen, left_out = [], {}
    for name in cells.columns:
        values, is_missing = parse_column(cells.columns[name], cells.decimal)
        is_number = ~np.isnan(values)
        is_text = name in categories or 2 * is_number.sum() < (~is_missing).sum()
        reason: str | None
        if is_missing.all():
            reason = "empty"
        elif name in keep or name in categories:
            reason = None
        elif _marks_the_class_of_its_name(name, values, y, classes):
            reason = "the label again"
        elif is_text:
            reason = _against_text(cells, name, is_missing, y)
        else:
            reason = _against_numbers(cells, name, values[is_number], y[is_number])

        if reason:
            left_out[name] = reason
        elif is_text:
            chosen.append(Column(name, _categories(cells.text(name))))
        else:
            chosen.append(Column(name, flags_missing=flag_missing and bool(is_missing.any())))
    return chosen, left_out


def _marks_the_class_of_its_name(name: str, values: np.ndarray, y: np.ndarray, classes: np.ndarray) -> bool:
    """As `label_cat` or `is_cat` does. A feature such as `horns` may well belong to one class too."""
    marked = y[np.argmax(values == 1)]
    return spelling_key(name).endswith(spelling_key(str(classes[marked]))) and np.array_equal(values, y == marked)


def _against_numbers(cells: Cells, name: str, values: np.ndarray, y: np.ndarray) -> str | None:
    """Why a column of numbers is no feature, or None."""
    is_named_as_id = name in ("#1", "Unnamed: 0") or (names_an_id(name) and _are_nearly_unique(values))
    if giveaways.numbers_the_rows(values, y) or (is_named_as_id and giveaways.is_whole(values)):
        return "row numbers"
    if giveaways.restates_the_label(values, y):
        return "the label again"
    if giveaways.is_whole(values):
        _refuse_subjects(cells, name, values, y)
    if giveaways.rises_with_sorted_classes(values, y):
        raise UserError(
            f"{cells.path}: the rows are sorted both by class and by column {name!r}, which thus gives the class away. "
            "Name it in dataset.ignore if it is an id, or in dataset.keep if it is a feature."
        )
    return None


def _refuse_subjects(cells: Cells, name: str, values: np.ndarray, y: np.ndarray) -> None:
    """Leaving the column out would not do: a subject's other features give it away too."""
    if names_a_subject(name) and giveaways.keeps_to_classes(values, y):
        raise UserError(
            f"{cells.path}: each of the {len(np.unique(values)):,} values in column {name!r} has rows of one class "
            "alone, and so gives the class away. If they are subjects, name the column in dataset.ignore, and give "
            "a test split of other subjects. If it is a feature, name it in dataset.keep."
        )


def _against_text(cells: Cells, name: str, is_missing: np.ndarray, y: np.ndarray) -> str | None:
    """Why a column of text is no feature, or None. Text that is neither an id nor a category is refused."""
    import pandas as pd

    text = cells.text(name)
    codes, distinct = pd.factorize(np.array([cell.casefold() for cell in text[~is_missing]], object))
    first, examples = int(is_missing.argmin()), distinct[:MAX_CATEGORIES]
    if all(_DATE.match(cell) for cell in examples):
        raise cells.error(
            first, name, f"holds the date or time {text[first]!r}. Turn such cells into numbers, or {_ignoring(name)}."
        )
    if giveaways.restates_the_label(codes, y[~is_missing]):
        return "the label again"
    if _are_measurements(examples) and not names_an_id(name):
        is_unread = np.isnan(parse_column(cells.columns[name], cells.decimal)[0]) & ~is_missing
        raise not_a_number(cells, name, int(is_unread.argmax()))
    if _are_nearly_unique(codes):
        return "ids or free text"
    _refuse_subjects(cells, name, codes, y[~is_missing])
    if len(distinct) > MAX_CATEGORIES:
        raise UserError(
            f"{cells.path}: column {name!r} holds {len(distinct):,} different texts. "
            f"Name it in dataset.categories to make a feature of each, or {_ignoring(name)}."
        )
    return None


def _are_measurements(texts: np.ndarray) -> bool:
    """Whether most are numbers that could not be read: they have units, or marks that do not fit the table's."""
    units = [match[1] for text in texts if (match := _WITH_UNIT.fullmatch(text))]
    marked = [text for text in texts if re.fullmatch(r"\D{0,5}\d+[.,][\d.,]+(e[-+]?\d+)?\W*", text, re.IGNORECASE)]
    share_units = 2 * len(set(units)) <= len(units)  # unlike 1st, 2nd and 3rd
    return 2 * len(marked) > len(texts) or (2 * len(units) > len(texts) and share_units)


def _are_nearly_unique(values: np.ndarray) -> bool:
    return len(values) > 1 and len(np.unique(values)) > 0.9 * len(values)


def _categories(text: np.ndarray) -> list[str]:
    distinct = set(text) - {""}
    match_case = are_codes(distinct)
    return sorted({spelling_key(cell, match_case) for cell in distinct})


def not_a_number(cells: Cells, name: str, position: int) -> UserError:
    """The error for a cell that should hold a number."""
    cell = cells.text(name)[position]
    if re.fullmatch(r"[-+]?[\d.]*,[\d.,]+(e[-+]?\d+)?\W*", cell, re.IGNORECASE) and cells.decimal is None:
        remedy = "Set dataset.decimal=comma if that is a decimal comma, or dataset.decimal=point if it marks thousands"
    else:
        remedy = (
            f"Write it with a decimal {cells.decimal or 'point'} and no unit, or name the column in dataset.categories"
        )
    return cells.error(
        position, name, f"holds {cell[:40]!r}, which is not a plain number. {remedy}, or {_ignoring(name)}."
    )


def _ignoring(name: str) -> str:
    return f"""leave the column out with "dataset.ignore=['{name}']\""""
