"""Axes for a search's plots. Each maps its values to places from 0 to 1, so the page draws all kinds alike."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from glnpipe.report.reading import natural
from glnpipe.support.text import short

_TICKS = 6  # at most


def of_choices(name: str, values: Sequence[Any], choices: Sequence[Any]) -> dict[str, Any]:
    """An axis with the choices evenly spaced, each with its `room`. A value of None has no place.

    >>> of_choices("size", ["16", None], ["16", "8"])["places"]
    [0.75, None]
    """
    ordered = sorted(dict.fromkeys(choices), key=lambda choice: natural(short(choice)))
    places = {choice: (index + 0.5) / len(ordered) for index, choice in enumerate(ordered)}
    ticks = [[place, short(choice)] for choice, place in places.items()]
    found = [None if value is None else places[value] for value in values]
    return {"name": name, "ticks": ticks, "places": found, "room": 1 / len(ordered)}


def of_numbers(
    name: str, values: Sequence[float | None], low: float, high: float, log: bool = False, whole: bool = False
) -> dict[str, Any]:
    """An axis from `low` to `high` with round ticks, which are integers if the values are `whole`.

    >>> [text for _, text in of_numbers("depth", [], 1, 3, whole=True)["ticks"]]
    ['1', '2', '3']
    >>> [text for _, text in of_numbers("rate", [], 0.3, 30, log=True)["ticks"]]
    ['0.5', '1', '2', '5', '10', '20']
    """
    if low == high:
        return of_choices(name, values, [low])
    scale: Callable[[float], float] = math.log if log else float

    def place(value: float) -> float:
        return round((scale(value) - scale(low)) / (scale(high) - scale(low)), 4)

    ticks = _logarithmic_ticks(low, high) if log and high >= 10 * low else _even_ticks(low, high, whole)
    return {
        "name": f"{name} (log scale)" if log else name,
        "ticks": [[place(tick), f"{tick:z.10g}"] for tick in ticks],
        "places": [None if value is None else place(value) for value in values],
        "room": 0,
    }


def _within(ticks: list[float], low: float, high: float) -> list[float]:
    return [tick for tick in (float(f"{tick:.12g}") for tick in ticks) if low <= tick <= high]


def _even_ticks(low: float, high: float, whole: bool) -> list[float]:
    least = max((high - low) / (_TICKS - 1), 1 if whole else 0)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    return _within([n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)], low, high)


def _logarithmic_ticks(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        ticks = _within([factor * 10.0**power for power in powers for factor in factors], low, high)
        if len(ticks) <= _TICKS:
            break
    return ticks[:: -(-len(ticks) // _TICKS)]
