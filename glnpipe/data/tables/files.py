"""From a CSV, spreadsheet or Parquet file to its cells."""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from glnpipe.data.names import spelling_key, tidy
from glnpipe.data.sources.base import MAX_FEATURES, check_limit, listing
from glnpipe.data.tables.cells import Cells
from glnpipe.data.tables.numbers import Decimal, find_decimal
from glnpipe.support.errors import UserError
from glnpipe.support.text_files import read_text

if TYPE_CHECKING:
    import pandas as pd

_PARQUET = ".parquet", ".pq"
_SPREADSHEETS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
_SEPARATORS = ",;\t|"
_HEAD_ROWS, _HEAD_CELLS = 200, 100_000  # how far the header and the decimal mark are looked for
_HEAD_CHARACTERS = 20_000  # and the separator


def read_table(
    path: Path, known: Collection[str], text: Collection[str] = (), decimal: Decimal = None, usual: Decimal = None
) -> Cells:
    """The cells of a table, without empty rows or what stands above the header.

    Args:
        path: A text file, a spreadsheet or a Parquet file.
        known: Names of columns, by any of which the header is recognised.
        text: Columns whose cells stay text, so that `007` is not 7.
        decimal: The decimal mark. With None, it is found from the first rows.
        usual: The mark to go by if those do not show it: that of the training table.
    """
    known, text = {spelling_key(name) for name in known}, {spelling_key(name) for name in text}
    try:
        if path.suffix.lower() in _PARQUET:
            return _read_parquet(path, known)
        if path.suffix.lower() in _SPREADSHEETS:
            return _read_spreadsheet(path, known, text, decimal, usual)
        return _read_csv(path, read_text(path), known, text, decimal, usual)
    except UserError:
        raise
    except (ValueError, csv.Error, Warning) as error:
        raise UserError(f"Cannot read {path} as a table ({tidy(str(error))}). Mend it, or save it again.") from error


def _read_parquet(path: Path, known: set[str]) -> Cells:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:  # pandas.read_parquet takes five times the memory for many columns
        frame = file.read().to_pandas()
    if levels := [name for name in frame.index.names if spelling_key(str(name)) in known and name not in frame]:
        frame = frame.reset_index(levels)
    frame.columns = _column_names(path, list(map(str, frame.columns)))
    return Cells(path, _arrays(frame), np.arange(len(frame)) + 1)


def _read_spreadsheet(path: Path, known: set[str], text: set[str], decimal: Decimal, usual: Decimal) -> Cells:
    """The first sheet that has a known column. It goes by way of CSV, so that both are read alike."""
    import pandas as pd
    from python_calamine import CalamineError

    try:
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    except CalamineError as error:
        raise ValueError(error) from error
    names = [name for name, sheet in sheets.items() if _find_header(_head(sheet), known) is not None] or list(sheets)
    content = "sep=,\n" + sheets[names[0]].to_csv(header=False, index=False)
    cells = _read_csv(path, content, known, text, decimal, usual)
    if names[1:]:
        cells.notes.append(f"Read the sheet {names[0]!r}, and left out {listing(names[1:])}.")
    return cells


def _head(sheet: pd.DataFrame) -> list[list[str]]:
    return [list(map(str, row)) for row in sheet[:_HEAD_ROWS].to_numpy()]


def _read_csv(path: Path, content: str, known: set[str], text: set[str], decimal: Decimal, usual: Decimal) -> Cells:
    import pandas as pd

    if not content.strip() or "\0" in content:
        raise UserError(f"{path} is empty, or is not a text table. Save it as CSV, .xlsx or Parquet, with that suffix.")
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(\r\n|\r|\n)', content, re.IGNORECASE):  # Excel's convention
        separator, content = declared[1], content[declared.end() :]
    else:
        separator = _find_separator(content)
    data = content.encode()
    reader = csv.reader(
        io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), delimiter=separator, skipinitialspace=True
    )
    head, end_lines, cells_read = [], [], 0
    for row in itertools.islice(reader, _HEAD_ROWS):
        check_limit(len(row) - 1, 2 * MAX_FEATURES, "columns", f"Reduce them to {MAX_FEATURES:,} features.")
        head.append(row)
        end_lines.append(reader.line_num)
        if (cells_read := cells_read + len(row)) > _HEAD_CELLS:
            break
    if (above := _find_header(head, known)) is None:
        names = head[_wide_rows(head)[0]] if head else []  # for the caller's message
        return Cells(path, {tidy(name): np.array([]) for name in names}, np.array([], int))

    names = _column_names(path, head[above] + [""] * (max(map(len, head[above:])) - len(head[above])))
    is_text = [spelling_key(name) in text for name in names]
    columns = list(itertools.zip_longest(*head[above + 1 :], fillvalue=""))
    numbers = [column for column, skip in zip(columns, is_text, strict=False) if not skip]
    decimal = decimal or find_decimal(itertools.chain(*numbers))
    if not decimal and separator == ";":  # the separator that goes with decimal commas
        decimal = usual
    if not decimal and separator != "," and usual != "point":
        _refuse_thousands(path, numbers)
    # Blank lines take the place of the header and of what is above it, so that pandas names the right line in errors.
    body = b"\n" * (above + 1) + re.sub(rb"\A(?:[^\r\n]*(?:\r\n|\r|\n|\Z)){%d}" % end_lines[above], b"", data, count=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        frame = pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            skiprows=above + 1,
            names=names,
            index_col=False,
            dtype=dict.fromkeys(itertools.compress(names, is_text), object),
            decimal="," if decimal == "comma" else ".",
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    is_empty = frame.isna().to_numpy()
    cells = Cells(path, _arrays(frame), np.arange(len(frame)) + above + 2, decimal or usual)
    for position, name in enumerate(names):
        if name == f"#{position + 1}" and is_empty[:, position].all():
            del cells.columns[name]
        elif position >= len(head[above]):
            raise UserError(
                f"{path}: row {cells.rows[is_empty[:, position].argmin()]} has more cells than the header has names. "
                f"Name every column, and put any cell that contains {separator!r} in quotes."
            )
    cells.keep_rows(~is_empty.all(1))
    if any(map(_filled, head[:above])):
        cells.notes.append(f"Skipped what stands above the header in row {above + 1}.")
    if decimal == "comma":
        cells.notes.append("Read commas as decimal marks.")
    return cells


def _refuse_thousands(path: Path, columns: list[tuple[str, ...]]) -> None:
    """Where no cell shows the decimal mark, `2.665` beside `440` may be a number of thousands."""
    for column in columns:
        dotted = [cell for cell in column if re.fullmatch(r"-?\d{1,3}\.\d{3}", cell)]
        plain = [cell for cell in column if re.fullmatch(r"-?\d{1,3}", cell)]
        if dotted and plain:
            raise UserError(
                f"{path} has {dotted[0]!r} beside {plain[0]!r}. If that point marks thousands, remove such marks or "
                "set dataset.decimal=comma. If not, separate the cells by commas or set dataset.decimal=point."
            )


def _find_separator(content: str) -> str:
    from clevercsv import Detector

    end = content.find("\n", content.find("\n", _HEAD_CHARACTERS) + 1) if len(content) > _HEAD_CHARACTERS else -1
    dialect = Detector().detect(content[:end] if end > 0 else content, delimiters=list(_SEPARATORS))
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _find_header(head: list[list[str]], known: set[str]) -> int | None:
    """The position of the first row that names a known column, and is too wide to be a title."""
    for position in _wide_rows(head):
        if any(spelling_key(cell) in known for cell in head[position]):
            return position
    return None


def _wide_rows(head: list[list[str]]) -> list[int]:
    widest = max(map(_filled, head), default=0)
    return [position for position, row in enumerate(head) if 2 * _filled(row) >= widest]


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _column_names(path: Path, header: list[str]) -> list[str]:
    """A column without a name is called `#1` if it is the first, and so on."""
    names = [tidy(name) or f"#{number}" for number, name in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
    return names


def _arrays(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    arrays = {}
    for name, column in frame.items():
        if column.dtype.kind in "biuf" and (isinstance(column.dtype, np.dtype) or not column.hasnans):
            arrays[name] = column.to_numpy()
        else:
            arrays[name] = column.astype(object).to_numpy(na_value=np.nan)
    return arrays
