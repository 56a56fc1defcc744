"""Every number of a run that a table can show, and how it is written."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from glnpipe.results.metrics import METRICS, Curve
from glnpipe.results.record import Result
from glnpipe.support.text import percent

SECONDS, BYTES = "seconds", "state_bytes"


class Measure(NamedTuple):
    """How one of the metrics, a learner's own measurement or a cost is shown.

    >>> Measure.named("bwt").text([-0.1, -0.2]), Measure.named("cells").text([1234.0])
    ('-15.0 ± 7.1', '1234')
    >>> Measure.named("detection_delay").text([52.5, 69.75])
    '61 ± 12'
    """

    title: str
    is_fraction: bool = False
    higher_is_better: bool | None = None  # unknown for a learner's own measurements

    @classmethod
    def named(cls, name: str) -> Measure:
        if name in METRICS:
            return cls(METRICS[name].title, METRICS[name].is_fraction, METRICS[name].higher_is_better)
        if name == "accuracy":
            return cls("Mean accuracy", True, True)
        if name in (SECONDS, BYTES):
            return cls(name, higher_is_better=False)
        return cls(name)

    @property
    def label(self) -> str:
        """The title with its unit, for an axis."""
        return f"{self.title} (%)" if self.is_fraction else self.title

    @property
    def unit(self) -> str:
        return "%" if self.is_fraction else ""

    def scaled(self, value: float) -> float:
        return 100 * value if self.is_fraction else value

    def rounded(self, value: float | None) -> float | None:
        """The number that `text` shows."""
        if value is None:
            return None
        return round(100 * value, 1) if self.is_fraction else float(_number(value))

    def text(self, values: Sequence[float]) -> str:
        """One value, or the mean and sample deviation of several."""
        if self.is_fraction or not values:
            return percent(*values)
        if len(values) == 1:
            return _number(values[0])
        mean, deviation = statistics.fmean(values), float(f"{statistics.stdev(values):.2g}")
        if deviation:
            mean = round(mean, max(1 - math.floor(math.log10(deviation)), 0))  # to the deviation's last digit
        return f"{_number(mean)} ± {_number(deviation)}"


def _number(value: float) -> str:
    return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:z.4g}"


def scores(result: Result) -> dict[str, float]:
    """The metrics that a run has, and the last value of each of its learner's own measurements."""
    last = {name: curve[-1] for name, curve in own_curves(result).items() if curve}
    return {name: value for name, value in (result.scores() | last).items() if value is not None}


def measured(result: Result) -> dict[str, float]:
    """The scores and the costs. Encoding is not the learner's time: only the first run on the data pays for it."""
    costs = {SECONDS: sum(seconds for stage, seconds in result.seconds.items() if stage != "features")}
    if result.state_bytes is not None:
        costs[BYTES] = result.state_bytes
    return scores(result) | costs


def values_of(name: str, results: Iterable[Result]) -> list[float]:
    return [found[name] for found in map(measured, results) if name in found]


def score_names(results: Iterable[Result]) -> list[str]:
    """The scores that any of the runs has, with the metrics first."""
    found = dict.fromkeys(name for result in results for name in scores(result))
    return [name for name in METRICS | found if name in found]


def own_curves(result: Result) -> dict[str, Curve]:
    """The learner's measurements by phase. One that is named like a metric of ours gets a prefix."""
    taken = {*METRICS, "accuracy", SECONDS, BYTES}
    return {f"metrics.{name}" if name in taken else name: curve for name, curve in result.metrics.items()}


def size(state_bytes: float) -> str:
    """
    >>> size(512), size(3_825_860)
    ('512 B', '3.83 MB')
    """
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if state_bytes >= 0.9995 * factor:
            return f"{state_bytes / factor:.3g} {unit}"
    return f"{state_bytes:.0f} B"


def time(seconds: float) -> str:
    """
    >>> time(0.0123), time(12.34), time(1234.5)
    ('12 ms', '12 s', '1234 s')
    """
    if seconds < 0.095:
        return f"{1000 * seconds:.2g} ms"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
