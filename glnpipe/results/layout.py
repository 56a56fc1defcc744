"""What a directory says of its results: which of them its tables show, and in which order."""

import json
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from glnpipe.config.files import Figure
from glnpipe.support.errors import UserError
from glnpipe.support.files import write_text

INDEX, ORDER = "reproduction.json", "order.txt"
MANIFEST = "sweep.json"  # marks the directory of a search


class Layout(BaseModel):
    """One table of `reproduce` or `compare`. Directories are relative to the one that holds the index."""

    title: str
    counts: str | None = None  # the row whose samples are shown in place of accuracies
    cells: dict[str, dict[str, list[str]]] = {}  # row, column: a directory for each replicate; [] while it is tuned
    searches: dict[str, dict[str, str]] = {}  # row, column: the directory of the search that tuned the cell
    compared: bool = False  # whether the rows are tested against each other, replicate by replicate
    metrics: list[str] = ["final_accuracy"]  # those to tabulate, if there are columns or a comparison
    figures: dict[str, Figure] = {}


_Index = TypeAdapter(dict[str, Layout])


def read_index(root: Path) -> dict[str, Layout]:
    try:
        return _Index.validate_python(json.loads((root / INDEX).read_bytes())) if (root / INDEX).exists() else {}
    except ValueError as error:
        raise UserError(f"{root / INDEX} is damaged. Delete it, and repeat the command that wrote it.") from error


def write_index(root: Path, layouts: dict[str, Layout]) -> None:
    write_text(root / INDEX, json.dumps(_Index.dump_python(read_index(root) | layouts), indent=1))


def read_order(folder: Path) -> list[str]:
    """The names of the runs in a grid's folder, in the order in which its commands asked for them."""
    return (folder / ORDER).read_text("utf-8").splitlines() if (folder / ORDER).exists() else []


def write_order(folder: Path, names: list[str]) -> None:
    earlier = [name for name in read_order(folder) if (folder / name).is_dir()]
    write_text(folder / ORDER, "".join(f"{name}\n" for name in dict.fromkeys([*names, *earlier])))
