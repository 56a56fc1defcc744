"""The thesis's scenarios, in which each phase introduces new classes.

All take `sizes`, the number of training samples of each class; `initial_classes`, the number of classes in the first
phase; and `increment`, the number that each later phase adds, or a list of those.
"""

import numpy as np
from pydantic import PositiveInt

from glnpipe.data.scenarios.schedule import Schedule, checks_settings, share_out
from glnpipe.support.errors import UserError

Increment = PositiveInt | list[PositiveInt]

_MOST_UNUSED = 0.1  # the share of a class that `cir2` may leave unused, to keep its parts exactly equal


@checks_settings
def ci(*, sizes: np.ndarray, initial_classes: PositiveInt, increment: Increment) -> Schedule:
    """All of a class in the phase that introduces it.

    >>> ci(sizes=np.array([50, 50, 50]), initial_classes=2, increment=1).counts.tolist()
    [[50, 50, 0], [0, 0, 50]]
    """
    return Schedule(sizes * (_ages(len(sizes), initial_classes, increment) == 0))


@checks_settings
def cir1(*, sizes: np.ndarray, initial_classes: PositiveInt, increment: Increment) -> Schedule:
    """60% of a class, then 12%, then 4% in each phase; scaled down where that passes 100%.

    >>> cir1(sizes=np.array([50, 50, 50]), initial_classes=1, increment=1).counts.tolist()
    [[30, 0, 0], [6, 30, 0], [2, 6, 30]]
    """
    age = _ages(len(sizes), initial_classes, increment)
    percent = np.select([age < 0, age == 0, age == 1], [0, 60, 12], 4)
    return share_out(sizes, percent, np.maximum(percent.sum(0), 100))


@checks_settings
def cir2(*, sizes: np.ndarray, initial_classes: PositiveInt, increment: Increment) -> Schedule:
    """Equal parts of a class in every phase from its first on.

    The thesis leaves the remainder unused. Where that would waste much of a small class, parts differ by one instead.

    >>> cir2(sizes=np.array([50, 50, 50]), initial_classes=1, increment=1).counts.tolist()
    [[16, 0, 0], [16, 25, 0], [16, 25, 50]]
    """
    present = _ages(len(sizes), initial_classes, increment) >= 0
    parts = present.sum(0)
    if (sizes % parts > _MOST_UNUSED * sizes).any():
        return share_out(sizes, present, parts)
    return Schedule(present * (sizes // parts))


def _ages(classes: int, initial_classes: int, increment: int | list[int]) -> np.ndarray:
    """[phases, classes]: the phases since each class was introduced, negative before that."""
    if isinstance(increment, list) and sum(increment) == classes:
        added = increment
    elif initial_classes > classes:
        raise UserError(f"scenario.initial_classes={initial_classes}, but there are {classes} classes. Lower it.")
    elif isinstance(increment, int):
        added = [initial_classes] + [min(increment, classes)] * classes  # more than enough
    elif initial_classes + sum(increment) == classes:
        added = [initial_classes, *increment]
    else:
        raise UserError(
            f"scenario.increment={increment} adds up to {sum(increment)}. Make it add up to all {classes} classes, "
            f"or to the {classes - initial_classes} that follow scenario.initial_classes={initial_classes}."
        )
    first_phase = np.repeat(np.arange(len(added)), added)[:classes]
    return np.arange(first_phase[-1] + 1)[:, None] - first_phase
