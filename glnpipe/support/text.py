"""Numbers as text."""

import statistics
from typing import Any


def percent(*values: float | None) -> str:
    """Fractions as a percentage; several give their mean and sample deviation.

    >>> percent(0.5, 0.7, None)
    '60.0 ± 14.1'
    """
    found = [100 * value for value in values if value is not None]
    if not found:
        return ""
    if len(found) == 1:
        return f"{found[0]:z.1f}"
    return f"{statistics.fmean(found):z.1f} ± {statistics.stdev(found):.1f}"


def short(value: Any) -> str:
    """A setting's value, to four digits."""
    if isinstance(value, list):
        return f"[{','.join(map(short, value))}]"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def duration(seconds: float) -> str:
    """
    >>> duration(42.3), duration(600), duration(9000)
    ('42 s', '10 min', '2.5 h')
    """
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "run"), count(1200, "run")
    ('1 run', '1,200 runs')
    """
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
