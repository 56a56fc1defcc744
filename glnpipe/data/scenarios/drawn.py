"""Scenarios whose table is itself drawn at random.

All take `sizes`, the number of training samples of each class, and `rng`, a generator made from the run's seed.
"""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt

from glnpipe.data.scenarios.schedule import MAX_STREAM, Phases, Schedule, checks_settings, share_out
from glnpipe.support.errors import UserError

Probability = Annotated[float, Field(ge=0, le=1)]


@checks_settings
def cir_sampled(
    *,
    sizes: np.ndarray,
    rng: np.random.Generator,
    total_phases: Phases,
    phase_size: Annotated[int, Field(ge=1, le=MAX_STREAM)],
    arrival: Literal["geometric", "zipf", "uniform"],
    geometric_p: Annotated[float, Field(gt=0, le=1)],
    zipf_exponent: Annotated[float, Field(ge=0)],
    return_probability: Probability | list[Probability],
) -> Schedule:
    """The sampling-based generator of Hemati et al. (2023). Samples repeat, and empty phases are dropped.

    Args:
        total_phases: The phases to draw.
        phase_size: The samples of a phase, which its classes share equally.
        arrival: The distribution of a class's first phase `t`, counted from 0.
        geometric_p: Under `geometric`, the chance of `t` goes with `(1 - geometric_p) ** t`.
        zipf_exponent: Under `zipf`, it goes with `(t + 1) ** -zipf_exponent`.
        return_probability: The chance that a class is in each later phase; or one for each class, in their order.
    """
    classes, phases = len(sizes), np.arange(total_phases)
    if isinstance(return_probability, list) and len(return_probability) != classes:
        raise UserError(
            f"scenario.return_probability has {len(return_probability)} values. "
            f"Give one, or one for each of the {classes} classes."
        )
    chances = {
        "geometric": (1 - geometric_p) ** phases,
        "zipf": (phases + 1.0) ** -zipf_exponent,
        "uniform": np.ones(total_phases),
    }[arrival]
    first = np.sort(rng.choice(phases, classes, p=chances / chances.sum()))
    returns = rng.random((total_phases, classes)) < return_probability
    present = (phases[:, None] == first) | ((phases[:, None] > first) & returns)
    present = present[present.any(1)]
    if phase_size < (most := present.sum(1).max()):
        raise UserError(f"scenario.phase_size={phase_size} is too small for a phase of {most} classes. Raise it.")
    counts = np.zeros(present.shape, int)
    for phase, row in enumerate(present):
        members = rng.permutation(np.flatnonzero(row))
        each, remainder = divmod(phase_size, len(members))
        counts[phase, members] = each
        counts[phase, members[:remainder]] += 1
    return Schedule(counts, reuse=True)


@checks_settings
def cir_slots(
    *,
    sizes: np.ndarray,
    rng: np.random.Generator,
    total_phases: Phases,
    slots: Annotated[PositiveInt, Field(le=10_000)] | None,
) -> Schedule:
    """The slot-based generator of Hemati et al. (2023). Classes are cut into equal parts, one part to a slot.

    Args:
        total_phases: The number of phases.
        slots: The slots of a phase. They hold different classes, as far as there are enough. With None, there are
            just enough for each class to appear twice.
    """
    classes = len(sizes)
    slots = slots or math.ceil(2 * classes / total_phases)
    if total_phases * slots < classes:
        raise UserError(
            f"{total_phases} phases of {slots} slots cannot hold {classes} classes. "
            "Raise scenario.slots or scenario.total_phases."
        )
    rounds, open_slots = divmod(slots, classes)
    held = np.full((total_phases, classes), rounds)
    parts_left = np.bincount(np.arange(total_phases * open_slots) % classes, minlength=classes)
    for phase in range(total_phases):
        # Classes are drawn in proportion to their parts left. One with a part for every phase to come cannot wait.
        priority = parts_left / rng.exponential(size=classes)
        priority[parts_left == total_phases - phase] = np.inf
        chosen = np.argsort(-priority)[:open_slots]
        held[phase, chosen] += 1
        parts_left[chosen] -= 1
    shuffled = held[:, rng.permutation(classes)]
    held = shuffled[:, np.argsort((shuffled > 0).argmax(0), kind="stable")]  # so that classes arrive in their order
    return share_out(sizes, held, held.sum(0))


@checks_settings
def blurry(
    *, sizes: np.ndarray, rng: np.random.Generator, total_phases: Phases, disjoint: Probability, blur: Probability
) -> Schedule:
    """Si-Blurry, of Moon et al. (2023). The class order is cut at random points, which gives each class a home phase.

    Args:
        total_phases: The number of phases.
        disjoint: The share of the classes that stay within their home phase.
        blur: The share of each other class's samples that is pooled, and dealt over all phases.
    """
    classes = len(sizes)
    if total_phases > classes:
        raise UserError(f"scenario.total_phases={total_phases}, but there are {classes} classes. Lower it.")
    cuts = np.sort(rng.choice(np.arange(1, classes), total_phases - 1, replace=False))
    home = np.searchsorted(cuts, np.arange(classes), side="right")
    is_blurry = rng.permutation(classes) >= round(disjoint * classes)
    pooled = np.where(is_blurry, np.round(blur * sizes), 0).astype(int)
    counts = np.zeros((total_phases, classes), int)
    counts[home, np.arange(classes)] = sizes - pooled
    pool = rng.permutation(np.repeat(np.arange(classes), pooled))
    np.add.at(counts, (np.arange(len(pool)) % total_phases, pool), 1)
    return Schedule(counts)
