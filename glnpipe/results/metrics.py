"""Pure functions of the accuracy matrix: `a[t][c]` is class c after phase t, and None before c appears.

Each returns one value for each phase.
"""

from collections.abc import Sequence

import numpy as np

Matrix = Sequence[Sequence[float | None]]


def accuracy(a: Matrix) -> list[float]:
    """The mean over the classes seen so far."""
    return [float(np.nanmean(row)) for row in np.array(a, float)]


def bwt(a: Matrix) -> list[float | None]:
    """Backward transfer: the mean change of earlier classes since the phase that introduced them."""
    matrix = np.array(a, float)
    first = matrix[np.isnan(matrix).argmin(0), np.arange(matrix.shape[1])]
    return _mean_over_earlier_classes(matrix, matrix[1:] - first)


def forgetting(a: Matrix) -> list[float | None]:
    """The mean fall of earlier classes from their best."""
    matrix = np.array(a, float)
    return _mean_over_earlier_classes(matrix, np.fmax.accumulate(matrix)[:-1] - matrix[1:])


def _mean_over_earlier_classes(matrix: np.ndarray, changes: np.ndarray) -> list[float | None]:
    earlier = ~np.isnan(matrix[:-1])
    return [None, *(float(row[wanted].mean()) for row, wanted in zip(changes, earlier, strict=True))]
