"""Recognises columns that number the rows. In data sorted by class, a learner would read the class off them."""

import numpy as np

_FEWEST_ROWS = 10  # in fewer, any pattern may be chance


def is_whole(values: np.ndarray) -> bool:
    """Whether there are only whole numbers. A glance at the first few settles it for most measurements."""
    if values.dtype.kind != "f":
        return True
    return all((np.isfinite(part) & (part == np.floor(part))).all() for part in (values[:_FEWEST_ROWS], values))


def numbers_the_rows(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether `values` are row numbers or serial ids, in any order, with or without gaps.

    `y` is the number of each row's class.

    >>> rng = np.random.default_rng(0)
    >>> y = np.repeat([0, 1], 100)
    >>> numbers_the_rows(rng.permutation(1000)[:200], y), numbers_the_rows(rng.integers(0, 1000, 200), y)
    (True, False)
    """
    if len(values) < _FEWEST_ROWS or not is_whole(values):
        return False
    values = values.astype(np.float64)
    return _counts_up_within_classes(values, y) or _avoids_repeats(values)


def _counts_up_within_classes(values: np.ndarray, y: np.ndarray) -> bool:
    """As where one file for each class was joined to the next, and its numbers start again."""
    steps = np.diff(values)[y[1:] == y[:-1]]
    return len(steps) >= _FEWEST_ROWS and steps[0] != 0 and bool((steps == steps[0]).all())


def _avoids_repeats(values: np.ndarray) -> bool:
    """Measurements that lie close together coincide now and then, as birthdays do. Serial numbers do not."""
    ordered = np.sort(values)
    gaps = np.diff(ordered)
    repeats = np.count_nonzero(gaps == 0)
    if repeats > len(values) / 10:
        return False
    if (gaps == gaps[0]).all():
        return True
    # With a mean gap of g, each measurement repeats another with a chance near 1 / 2g. The median gap is 0.7 g.
    expected_repeats = len(values) * 0.35 / np.median(gaps[gaps > 0])
    return bool(expected_repeats > 8 + 4 * repeats)


def rises_with_sorted_classes(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether whole numbers rise or fall from row to row, in rows that are grouped by class.

    They are sparse ids, or else a feature by which the rows were sorted and the classes defined.
    """
    if len(values) < 2 * _FEWEST_ROWS or not is_whole(values):
        return False
    steps = np.diff(values.astype(np.float64))
    is_monotonic = (steps > 0).all() or (steps < 0).all()
    return bool(is_monotonic and np.count_nonzero(np.diff(y)) < 2 * len(np.unique(y)))
