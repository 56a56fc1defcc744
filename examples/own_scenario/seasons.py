"""A scenario of your own. In this directory, run `glnpipe run scenario=seasons`."""

import numpy as np


def seasons(sizes: np.ndarray, rng: np.random.Generator, years: int) -> np.ndarray:
    """Each class belongs to summer or to winter, and returns with its season every year."""
    season = rng.permutation(len(sizes)) % 2
    counts = np.zeros((2 * years, len(sizes)), int)  # a row for each phase, a column for each class
    for phase in range(2 * years):
        counts[phase] = np.where(season == phase % 2, sizes // years, 0)
    return counts
