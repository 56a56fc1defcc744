"""What a scenario decides, and the checks that every scenario's table must pass."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field, validate_call

from glnpipe.data.sources.base import Label
from glnpipe.support.errors import UserError

MAX_PHASES, MAX_TASKS, MAX_STREAM = 10_000, 1000, 50_000_000

Phases = Annotated[int, Field(ge=1, le=MAX_PHASES)]
checks_settings = validate_call(config={"arbitrary_types_allowed": True, "coerce_numbers_to_str": True})


@dataclass
class Schedule:
    """A table of counts, and how to read it. Classes are numbered by their place in the class order."""

    counts: np.ndarray  # [phases, classes]
    reuse: bool = False  # each phase draws its samples afresh
    by_task: bool = False  # score each phase's task, not each class
    binary: bool = False  # the target is the class's place modulo 2
    permuted: bool = False  # each phase shows the same samples under a new permutation of the features
    too_small: list[int] = field(default_factory=list)  # classes that miss a phase for lack of samples
    notes: list[str] = field(default_factory=list)


def share_out(sizes: np.ndarray, shares: np.ndarray, whole: np.ndarray) -> Schedule:
    """Give class `c` the part `shares[t, c] / whole[c]` of its samples in phase `t`.

    Running totals are rounded up, so no sample is lost to rounding, and a class's first phase has one at least.

    >>> share_out(np.array([10]), np.array([[1], [1], [1]]), np.array([3])).counts.ravel()
    array([4, 3, 3])
    """
    totals = (sizes * shares.cumsum(0) + whole - 1) // whole
    counts = np.diff(totals, axis=0, prepend=0)
    missed = (shares > 0) & (counts == 0)
    return Schedule(counts, too_small=np.flatnonzero(missed.any(0)).tolist())


def as_counts(table: Any, classes: int, name: str) -> np.ndarray:
    """What the scenario `name` returned, as integers [phases, classes]."""
    wanted = f"Return a table of counts, with a row for each phase and {classes} columns, one for each class."
    try:
        counts = np.asarray(table)
    except ValueError as error:
        raise UserError(f"scenario={name} returned rows of different lengths. {wanted}") from error
    if counts.dtype.kind not in "iuf":
        raise UserError(f"scenario={name} returned {' '.join(repr(table).split())[:60]}, not numbers. {wanted}")
    if counts.ndim != 2 or counts.shape[1] != classes or not len(counts):
        raise UserError(f"scenario={name} returned a table of shape {counts.shape}. {wanted}")
    if len(counts) > MAX_PHASES:
        raise UserError(f"scenario={name} has {len(counts):,} phases; the limit is {MAX_PHASES:,}. Use fewer.")
    if len(bad := np.argwhere(~(counts >= 0) | (counts != np.floor(counts)))):
        raise UserError(
            f"scenario={name} has the count {counts[tuple(bad[0])]} in phase {bad[0, 0] + 1}. "
            "Give whole numbers of samples, from 0 up."
        )
    if (total := counts.sum(dtype=float)) > MAX_STREAM:
        raise UserError(
            f"scenario={name} shows {total:,.0f} samples; the limit is {MAX_STREAM:,}. Use fewer or smaller phases."
        )
    return counts.astype(np.int64)


def check(schedule: Schedule, sizes: np.ndarray, classes: list[Label], name: str) -> None:
    """Refuse a table that leaves out a class, has an empty phase, or asks for more samples than there are."""
    may_repeat = schedule.reuse or schedule.permuted
    for label, size, count in zip(classes, sizes, schedule.counts.sum(0), strict=True):
        if not count:
            raise UserError(f"scenario={name} gives no samples of class {label!r}. Give every class some.")
        if count > size and not may_repeat:
            raise UserError(
                f"scenario={name} asks for {count} samples of class {label!r}, which has {size}. "
                "Ask for fewer, or let samples repeat with scenario.reuse=true."
            )
    if not (phase_sizes := schedule.counts.sum(1)).all():
        remedy = "Remove it, or give it some."
        if schedule.too_small:
            remedy = "The classes are too small to fill it: use fewer phases, or more samples."
        raise UserError(f"Phase {phase_sizes.argmin() + 1} of scenario={name} has no samples. {remedy}")
