"""Means, intervals and paired tests over replicates. SciPy is slow to import, so only comparisons load it."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from glnpipe.results.metrics import Curve

LEVEL = 0.05
_NOISE = 1e-12  # a difference that rounding alone can make

BySeed = Mapping[int, float]


@dataclass
class Estimate:
    """What the replicates of one cell say of one metric. What they are too few for is None."""

    mean: float
    replicates: int
    deviation: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None  # against the column's best, after Holm's correction
    leads: bool = False  # it is the best, or a test cannot tell it from the best


def estimate(values: Sequence[float]) -> Estimate:
    """The mean, the sample deviation and Student's 95% interval.

    >>> found = estimate([1.0, 2.0, 3.0])
    >>> found.mean, found.deviation, round(found.high, 3)
    (2.0, 1.0, 4.484)
    """
    from scipy.special import stdtrit

    mean, count = statistics.fmean(values), len(values)
    if count == 1:
        return Estimate(mean, count)
    deviation = statistics.stdev(values)
    reach = float(stdtrit(count - 1, 1 - LEVEL / 2)) * deviation / count**0.5
    return Estimate(mean, count, deviation, mean - reach, mean + reach)


def paired_p_value(first: BySeed, second: BySeed) -> float | None:
    """The two-sided paired t-test on the seeds that both have, if those are two or more.

    Where the difference is the same for every seed, the test's limit stands in: 1 for no difference, and else 0.

    >>> round(paired_p_value({0: 1.0, 1: 2.0, 2: 3.0}, {0: 0.0, 1: 0.0, 2: 0.0}), 4)
    0.0742
    """
    from scipy import stats

    differences = np.array([first[seed] - second[seed] for seed in first if seed in second])
    if len(differences) < 2:
        return None
    if np.ptp(differences) < _NOISE:
        return 1.0 if abs(differences[0]) < _NOISE else 0.0
    return float(stats.ttest_1samp(differences, 0).pvalue)


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Holm's step-down correction of a family of tests.

    >>> holm({"a": 0.01, "b": 0.04, "c": 0.03})
    {'a': 0.03, 'c': 0.06, 'b': 0.06}
    """
    corrected, highest = {}, 0.0
    for rank, (name, p_value) in enumerate(sorted(p_values.items(), key=lambda item: item[1])):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_value))
        corrected[name] = highest
    return corrected


def compare(rows: Mapping[str, BySeed], higher_is_better: bool | None) -> dict[str, Estimate]:
    """Estimate each row of a column, and test it against the one with the best mean.

    Args:
        rows: Each row's value for each seed. A row without values is left out.
        higher_is_better: None if the metric has no better direction; then nothing is tested.

    >>> found = compare({"a": {0: 0.9, 1: 0.8}, "b": {0: 0.5, 1: 0.41}}, higher_is_better=True)
    >>> found["a"].leads, found["b"].leads, round(found["b"].p_value, 4)
    (True, False, 0.0081)
    """
    estimates = {name: estimate(list(values.values())) for name, values in rows.items() if values}
    if higher_is_better is None or not estimates:
        return estimates
    best = (max if higher_is_better else min)(estimates, key=lambda name: estimates[name].mean)
    tests = {name: paired_p_value(rows[name], rows[best]) for name in estimates if name != best}
    corrected = holm({name: p_value for name, p_value in tests.items() if p_value is not None})
    for name, p_value in corrected.items():
        estimates[name].p_value, estimates[name].leads = p_value, p_value >= LEVEL
    estimates[best].leads = bool(corrected)  # with no test, bold would claim a lead that nothing supports
    return estimates


def band(curves: Sequence[Curve]) -> tuple[np.ndarray, np.ndarray | None]:
    """The mean and sample deviation of replicates' curves, over the phases that all have. NaN where undefined.

    >>> band([[1.0, 2.0, 9.0], [3.0, 2.0]])[0]
    array([2., 2.])
    """
    phases = min(map(len, curves))
    values = np.array([curve[:phases] for curve in curves], float)
    return values.mean(0), values.std(0, ddof=1) if len(curves) > 1 else None
