"""Recognises columns that a learner could read the class off: row numbers, times, subjects and the label itself."""

import numpy as np

_FEWEST_ROWS = 10  # in fewer, any pattern may be chance
_MOST_RESTARTS = 3  # with more, it is a cycle, such as the hour of the day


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
    """Where files were joined, the numbers start again: with each class, or else a few times."""
    steps = np.diff(values)[y[1:] == y[:-1]]
    if len(steps) < _FEWEST_ROWS or (step := np.median(steps)) == 0:
        return False
    return bool(np.count_nonzero(steps != step) <= min(len(steps) // 50, _MOST_RESTARTS))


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
    """Whether many numbers only rise, or only fall, in rows that are grouped by class.

    They are ids or times, or else a feature by which the rows were sorted and the classes defined.
    """
    steps = np.diff(values.astype(np.float64))
    if not ((steps >= 0).all() or (steps <= 0).all()):
        return False
    classes = len(np.unique(y))
    has_many_values = np.count_nonzero(steps) >= 2 * max(_FEWEST_ROWS, classes)
    is_grouped = np.count_nonzero(np.diff(y)) < 2 * classes
    return bool(has_many_values and is_grouped)


def determines(cause: np.ndarray, effect: np.ndarray) -> bool:
    """Whether rows that are equal in `cause` are equal in `effect` too."""
    _, first, numbers = np.unique(cause, return_index=True, return_inverse=True)
    return bool((effect == effect[first][numbers]).all())


def restates_the_label(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether each class has one value, and one of its own, in enough rows to rule out chance."""
    if len(y) < 2 * _FEWEST_ROWS or not is_whole(values):
        return False
    if not determines(y[:200], values[:200]):  # the first rows rule out most columns, without sorting all rows
        return False
    return len(y) >= 2 * len(np.unique(y)) and determines(y, values) and determines(values, y)


def keeps_to_classes(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether each value comes with one class alone, and repeats too often for that to be chance."""
    repeats = np.bincount(np.delete(y, np.unique(values, return_index=True)[1]))  # in each class
    return int(repeats.sum() - repeats.max(initial=0)) >= _FEWEST_ROWS and determines(values, y)
