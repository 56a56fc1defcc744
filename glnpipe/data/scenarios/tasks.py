"""Scenarios without new classes to tell apart: one phase, or a row of tasks that share their targets."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from glnpipe.data.scenarios.incremental import ci
from glnpipe.data.scenarios.schedule import MAX_TASKS, Schedule, checks_settings


def iid(*, sizes: np.ndarray) -> Schedule:
    """One phase with all samples. `sizes` holds the number of each class."""
    return Schedule(sizes[None])


@checks_settings
def permuted(*, sizes: np.ndarray, tasks: Annotated[int, Field(ge=1, le=MAX_TASKS)]) -> Schedule:
    """All samples in each of `tasks` phases, under a new permutation of the features."""
    return Schedule(np.tile(sizes, (tasks, 1)), by_task=True, permuted=True)


def split(*, sizes: np.ndarray) -> Schedule:
    """Two classes to a phase. The task is to tell the first of them from the second."""
    return replace(ci(sizes=sizes, initial_classes=2, increment=2), by_task=True, binary=True)
