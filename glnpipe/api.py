"""The commands as Python functions. They take the command line's overrides, and raise `UserError` on bad input."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xxhash

from glnpipe import commands
from glnpipe.config.compose import Composer
from glnpipe.config.files import SearchFile
from glnpipe.config.foreign import read_search
from glnpipe.config.overrides import as_overrides, is_override, key_of, quoted
from glnpipe.data.eviction import mark_used
from glnpipe.results.layout import read_index
from glnpipe.results.record import Result, as_frame
from glnpipe.results.repeat import read_earlier
from glnpipe.support.code import unload_if_edited
from glnpipe.support.errors import UserError
from glnpipe.support.files import atomic, cache_root, digest

if TYPE_CHECKING:
    import pandas as pd

Data = Sequence[Any] | None


def run(*overrides: str, data: Data = None, quiet: bool = False) -> Result:
    """One run, as `glnpipe run`.

    Args:
        overrides: Such as "scenario=ci". The first may be a result.json or a best.yaml, to repeat it.
        data: `(X, y)` or `(X, y, X_test, y_test)`, in place of a `dataset`.
        quiet: Whether to leave out the table of phases.

    Returns:
        The keys of result.json, as attributes.

    >>> result = run("learner=ncm", "scenario=ci", quiet=True)
    >>> len(result.accuracy), result.final_accuracy > 0.8
    (9, True)
    """
    files, settings = _parted(overrides, data)
    stored, earlier = read_earlier(files)
    return commands.run(Composer(stored=stored), settings, earlier, quiet)


def grid(*overrides: str, data: Data = None) -> "pd.DataFrame":
    """Every combination of comma-separated values, as `glnpipe run -m`.

    Args:
        overrides: Such as "learner=gln,slda". The first may be a result.json or a best.yaml, to start from.
        data: As in `run`.

    Returns:
        A row for each run, as from `load_results`.

    >>> frame = grid("learner=ncm", "scenario=ci,cir2", "seed=0,1")  # doctest: +ELLIPSIS
    Run ...
    >>> frame.groupby("scenario.name").size().to_dict()
    {'ci': 2, 'cir2': 2}
    """
    files, settings = _parted(overrides, data)
    return as_frame(commands.grid(Composer(stored=read_earlier(files)[0]), settings))


def sweep(*overrides: str, data: Data = None) -> "pd.DataFrame":
    """An Optuna search, as `glnpipe sweep`.

    Args:
        overrides: A sweep file's name or path, and overrides. Without a file, those with several values are the space.
        data: As in `run`.

    Returns:
        A row for each trial, whose `split` is "validation", and for each of the winner's runs on the test set.

    >>> frame = sweep("learner=slda", "learner.shrinkage=interval(0.01,1)", "sweep.trials=4")  # doctest: +ELLIPSIS
    Trial 0...
    >>> frame.groupby("split").size().to_dict()
    {'test': 3, 'validation': 4}
    """
    names, settings = _parted(overrides, data)
    if len(names) > 1:
        raise UserError(f"{names[1]} is not key=value. Give one sweep file, and settings as in seed=3.")
    if not names:
        return as_frame(commands.sweep(Composer(), SearchFile(), "", settings))
    path = SearchFile.find(names[0])
    return as_frame(commands.sweep(Composer(), read_search(path), path.stem, settings))


def compare(*arguments: str, data: Data = None) -> "pd.DataFrame":
    """Tune each learner and score the winners on the same replicates, as `glnpipe compare`.

    Args:
        arguments: The learners, and overrides. One with several values makes columns.
        data: As in `run`.

    Returns:
        A row for each replicate on the test set, with its `row` and `column` in the table.

    >>> frame = compare("ncm", "slda", "sweep.trials=2", "sweep.confirm=2")  # doctest: +ELLIPSIS
    Trial 0...
    >>> frame.groupby("row").final_accuracy.mean().idxmax()
    'slda'
    """
    import pandas as pd

    from glnpipe.search.tables import COMPARISON

    learners, settings = _parted(arguments, data)
    root, results = commands.compare(Composer(), learners, settings)
    places = [
        (row, column, directory)
        for row, cells in read_index(root)[COMPARISON].cells.items()
        for column, directories in cells.items()
        for directory in directories
    ]
    return pd.DataFrame(places, columns=["row", "column", "directory"]).merge(as_frame(results), on="directory")


def _parted(arguments: Sequence[Any], data: Data) -> tuple[list[str], list[str]]:
    """The names of files or learners, and the overrides, those for the `data` included."""
    unload_if_edited()
    arguments = [str(item) if isinstance(item, Path) else item for item in arguments]
    names = [item for item in arguments if isinstance(item, str) and not is_override(item)]
    overrides = as_overrides([item for item in arguments if item not in names])
    if data is None:
        return names, overrides
    if any(key_of(item) in ("dataset", "dataset.path") for item in overrides):
        raise UserError("Give either data= or a dataset, not both.")
    return names, ["dataset=arrays", f"dataset.path={quoted(str(_saved(data)))}", *overrides]


def _saved(data: Sequence[Any]) -> Path:
    """Arrays as a file that is named after its content, so that workers and later calls find them."""
    if not isinstance(data, tuple | list) or len(data) not in (2, 4):
        raise UserError("Give the data as (X, y) or as (X, y, X_test, y_test).")
    arrays = {}
    for name, given in zip(("x_train", "y_train", "x_test", "y_test"), data, strict=False):
        array = np.asarray(given)
        if array.dtype == object:  # as from a pandas column of text, or a frame with columns of several types
            has_gaps = any(isinstance(item, float) and math.isnan(item) for item in array.flat)
            array = array if has_gaps else np.array(array.tolist())  # among text, a gap would become the word "nan"
        if array.dtype == object:
            raise UserError(f"data: {name} holds objects or missing values. Give numbers, and text as labels only.")
        arrays[name] = np.ascontiguousarray(array)
    contents = [
        [name, array.shape, array.dtype.str, xxhash.xxh3_64_hexdigest(array.data)] for name, array in arrays.items()
    ]
    path = cache_root() / "features" / digest(contents) / f"{digest(contents)}.npz"
    mark_used(path.parent)
    if not path.exists():
        with atomic(path) as scratch, scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
    return path
