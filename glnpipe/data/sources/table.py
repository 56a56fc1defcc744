"""`dataset=table`: CSV, TSV or Parquet, with one row for each sample."""

import csv
import re
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import validate_call

from glnpipe.data.sources.base import MAX_FEATURES, MAX_VALUE, Label, Samples, Source, check_limit, existing, in_memory
from glnpipe.support.errors import UserError, choose_from
from glnpipe.support.files import file_digest

if TYPE_CHECKING:
    import pandas as pd


def read_table(path: Path, label: str, decimal: str = ".") -> "pd.DataFrame":
    """The file's cells, indexed by row number as a spreadsheet shows it. The `label` column stays text."""
    import pandas as pd

    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            frame = pd.read_parquet(path).rename(columns=str)
            return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
        with path.open(encoding="utf-8-sig", newline="") as file:
            line = file.readline()
        if line.startswith("sep="):
            raise UserError(f"{path} begins with a 'sep=' line. Delete that line; the separator is found without it.")
        headers = {
            sep: [name.strip() for name in next(csv.reader([line], delimiter=sep, skipinitialspace=True), [])]
            for sep in ",;\t|"
        }
        sep, header = max(headers.items(), key=lambda item: (label in item[1], len(item[1])))
        check_limit(len(header) - 1, MAX_FEATURES, "features", "Reduce them first.")
        if label not in header:
            return pd.DataFrame(columns=header)
        if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
            raise UserError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
        names = [name or f"#{number}" for number, name in enumerate(header, 1)]
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            frame = pd.read_csv(
                path, sep=sep, header=0, names=names, index_col=False, dtype={label: str}, decimal=decimal,
                keep_default_na=False, na_values=[""], skip_blank_lines=False, skipinitialspace=True,
            )  # fmt: skip
    except UserError:
        raise
    except UnicodeError as error:
        raise UserError(
            f"{path} is not UTF-8 text. Unpack it if it is compressed, or save it as 'CSV UTF-8'."
        ) from error
    except (ValueError, csv.Error, pd.errors.ParserWarning) as error:
        raise UserError(f"Cannot read {path} as a table ({str(error).strip()}). Mend it, or save it again.") from error
    frame.index += 2
    unused = [name for name, given in zip(names, header, strict=True) if not given and frame[name].isna().all()]
    return frame.drop(columns=unused).dropna(how="all")


def numbers(frame: "pd.DataFrame", path: Path, decimal: str = ".") -> np.ndarray:
    """The cells as floats; the first that is no number is named."""
    import pandas as pd

    out = np.empty(frame.shape, np.float64 if frame.size < 2**20 else np.float32)
    for index, (name, cells) in enumerate(frame.items()):
        values = cells
        if cells.dtype.kind not in "biuf":
            text = cells.astype(str).str.strip().str.translate(str.maketrans(decimal + ".", "." + decimal))
            values = pd.to_numeric(text, errors="coerce")
        column = values.to_numpy(np.float64, na_value=np.nan)
        if len(bad := np.flatnonzero(~(np.abs(column) <= MAX_VALUE))):
            cell = cells.iloc[bad[0]]
            problem = "is empty" if pd.isna(cell) else f"holds {str(cell)[:40]!r}, not a number within ±{MAX_VALUE:.0e}"
            remedy = "Write it without units or thousands separators"
            if decimal == "." and re.fullmatch(r"-?\d*,\d+(e.?\d+)?", str(cell).strip(), re.IGNORECASE):
                remedy += ", set dataset.decimal=comma if that is a decimal comma"
            remedy = "Fill it in" if pd.isna(cell) else remedy
            raise UserError(
                f"{path}: row {frame.index[bad[0]]}, column {name!r} {problem}. "
                f"{remedy}, or leave the column out with dataset.ignore."
            )
        out[:, index] = column
    return out


class Table(Source):
    @validate_call(config={"coerce_numbers_to_str": True})
    def __init__(
        self, *, path: str, test_path: str | None, label: str, ignore: list[str], decimal: Literal["point", "comma"]
    ) -> None:
        given = {"dataset.path": path, "dataset.test_path": test_path}
        self.paths = [existing(Path(name).expanduser(), key) for key, name in given.items() if name is not None]
        self.label, self.ignore, self.decimal = label, ignore, "." if decimal == "point" else ","

    def fingerprint(self) -> str:
        return " ".join(map(file_digest, self.paths))

    def open(self) -> Samples:
        frames, labels = zip(*map(self._read, self.paths), strict=True)
        if unshared := set(frames[0].columns) ^ set(frames[-1].columns):
            raise UserError(f"Only one of the two tables has a column {min(unshared)!r}. Give both the same columns.")
        xs = [
            numbers(frame[frames[0].columns], path, self.decimal)
            for frame, path in zip(frames, self.paths, strict=True)
        ]
        samples = in_memory(np.concatenate(xs), [label for part in labels for label in part], sum(map(len, xs[1:])))
        return replace(samples, columns=list(frames[0].columns))

    def _read(self, path: Path) -> tuple["pd.DataFrame", list[Label]]:
        frame = read_table(path, self.label, self.decimal)
        for key, name in [("label", self.label), *(("ignore", name) for name in self.ignore)]:
            if name not in frame:
                raise UserError(
                    f"{path} has no column {name!r}: its first row must name the columns, "
                    f"and dataset.{key} one of them. {choose_from(name, frame.columns)}"
                )
        labels, frame = frame[self.label], frame.drop(columns=[self.label, *self.ignore])
        if frame.empty:
            raise UserError(f"{path} has no rows, or no column of features. Check that it is the right file.")
        if unnamed := [name for name in frame if name == "#1" or name.startswith("Unnamed: ")]:
            raise UserError(
                f"{path}: column {unnamed[0]!r} has no name. If it numbers the rows, it may give the classes away: "
                f"""add "dataset.ignore=['{unnamed[0]}']". Otherwise name it."""
            )
        text = labels.astype(str).str.strip()
        if (empty := labels.isna() | (text == "")).any():
            raise UserError(f"{path}: row {empty.idxmax()} has no label. Fill it in, or delete the row.")
        return frame, (labels if labels.dtype.kind in "iu" else text).tolist()
