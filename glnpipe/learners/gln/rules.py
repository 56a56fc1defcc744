"""Compiles update rules, ours and users' alike, into functions that the cells' loop can call."""

import functools
from typing import Any

import numba
import numpy as np

from glnpipe.learners.gln.cell import Rule, logistic_rule
from glnpipe.learners.kernels import compiled
from glnpipe.support.errors import UserError

_cfunc = functools.partial(numba.cfunc, "UniTuple(f4, 2)(f4, f4, f4, f4)", error_model="numpy")


@functools.lru_cache(64)
def compile_logistic(saturate: bool, decay: float) -> Any:
    return compiled(_cfunc, logistic_rule(saturate, decay), saturate, decay)


def compile_own(rule: Rule) -> Any:
    """A step that is not finite leaves NaN in the cell's memory for good, where the network looks for it."""

    def guarded(logit: float, target: float, rate: float, memory: float) -> tuple[float, float]:
        step, changed = jitted(logit, target, rate, memory)
        if np.isnan(memory) or not np.isfinite(step):
            return 0.0, np.nan
        return float(step), float(changed)

    try:
        jitted = numba.njit(error_model="numpy")(getattr(rule, "py_func", rule))
        return _cfunc()(guarded)
    except (numba.core.errors.NumbaError, TypeError) as error:
        complaint = str(error).partition('\nFile "')[0][:400].strip()  # the rest is a traceback
        raise UserError(
            "learner.rule must be a function rule(logit, target, rate, memory) that returns (step, memory). It may "
            f"use numbers, math, NumPy and functions marked @numba.njit. Numba says: {complaint}"
        ) from error
