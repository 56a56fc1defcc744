"""Numbers as spreadsheets and people write them."""

import math
import re
from collections.abc import Iterable
from typing import Literal

import numpy as np

Decimal = Literal["point", "comma"] | None  # None: nothing shows which, so a number with a comma is not read

MISSING = {"", "na", "n/a", "nan", "null", "none", "?", "-", "--", "\N{EN DASH}", ".", "<na>"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}  # a formula's errors

_TRUTH = {"true": 1.0, "false": 0.0}
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--", "$€£¥₹")
_WRAPPED = re.compile(r"""="(.*)"|'(.*)""")  # two ways to make a spreadsheet keep a number as text
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")  # as accountants write it


def _notation(mark: str, separators: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{separators}]\d\d)*(?:[{separators}]\d{{3}})+(?!e)"
    return re.compile(rf"([-+]?) *(?=[{mark}]?\d)({grouped}|\d*)(?:[{mark}](\d*))?(e[-+]?\d+)?\s*(%?)")


_NOTATIONS = {
    "point": _notation(".", _SPACES + ","),
    "comma": _notation(",", _SPACES + "."),
    None: _notation(".", _SPACES),
}


def parse_number(text: str, decimal: Decimal) -> float:
    """The number that `text` holds, or NaN.

    >>> [parse_number(text, "comma") for text in ("1.234,5", "-1 000 €", "12,5%", "TRUE", "1.5")]
    [1234.5, -1000.0, 0.125, 1.0, nan]
    """
    text = text.translate(_SIGNS).strip().lower()
    if text in _TRUTH:
        return _TRUTH[text]
    if wrapped := _WRAPPED.fullmatch(text):
        text = wrapped[1] or wrapped[2] or ""
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2]).strip()
    if not (parts := _NOTATIONS[decimal].fullmatch(text)):
        return math.nan
    sign, whole, fraction, exponent, percent = parts.groups("")
    if not whole.isdigit():
        whole = re.sub(r"\D", "", whole)
    number = float(f"{sign}{whole}.{fraction}{exponent}")
    return number / 100 if percent else number


def find_decimal(cells: Iterable[str]) -> Decimal:
    """The decimal mark that most of the cells need. `1,234` could have either, and so does not count.

    >>> find_decimal(["1,234", "0,5"]), find_decimal(["1,234", "0.5"]), find_decimal(["1,234"])
    ('comma', 'point', None)
    """
    lead = 0
    for cell in cells:
        lead += math.isnan(parse_number(cell, "point")) - math.isnan(parse_number(cell, "comma"))
    if lead == 0:
        return None
    return "comma" if lead > 0 else "point"


def parse_column(cells: np.ndarray, decimal: Decimal) -> tuple[np.ndarray, np.ndarray]:
    """The cells as floats, with NaN where there is no number; and which of those cells say that it is missing."""
    import pandas as pd

    if cells.dtype.kind in "biuf":
        values = cells.astype(np.float64)
        return values, np.isnan(values)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    values, is_missing = np.full(len(distinct), np.nan), np.zeros(len(distinct), bool)
    if decimal != "comma":  # pandas reads plain numbers much more quickly
        values[:] = pd.to_numeric(distinct, errors="coerce")
    for position in np.flatnonzero(np.isnan(values)):
        cell = distinct[position]
        values[position] = cell if isinstance(cell, int | float) else parse_number(str(cell), decimal)
        is_missing[position] = str(cell).strip().lower() in MISSING
    return values[codes], is_missing[codes]
