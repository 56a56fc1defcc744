"""The loop of `cell.learn` as a Triton kernel, which calls the same update rule."""

import functools
import inspect
import math
from numbers import Real
from types import CellType, FunctionType
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.language import constexpr

from glnpipe.learners.gln.cell import WEIGHT_LIMIT, Rule

_LIMIT = constexpr(float(WEIGHT_LIMIT))


@functools.lru_cache(64)
def in_triton(rule: Rule) -> Any:
    """The rule's own source, with Triton's functions in place of NumPy's and math's, and its numbers as constants."""

    def translated(value: Any) -> Any:
        if value is np or value is math:
            return tl
        if isinstance(value, Real):
            return constexpr(float(value))
        if hasattr(value, "py_func"):  # marked @numba.njit
            return in_triton(value)
        return getattr(tl, value.__name__, value) if callable(value) else value

    plain: Any = getattr(rule, "py_func", rule)
    used = inspect.getclosurevars(plain)
    names = {name: translated(value) for name, value in {**used.globals, **used.nonlocals, "abs": abs}.items()}
    closure = tuple(CellType(names[name]) for name in plain.__code__.co_freevars)
    return triton.jit(FunctionType(plain.__code__, plain.__globals__ | names | {"tl": tl}, closure=closure))


@triton.jit(do_not_specialize=["samples", "classes", "neurons", "cells", "class_stride"])
def visit(
    weights: tl.tensor,  # [classes, cells, width]
    biases: tl.tensor,  # [classes, cells]
    memories: tl.tensor,  # [classes, cells]
    inputs: tl.tensor,  # [classes, or 1 if they share it; samples; width]
    base: tl.tensor,  # [samples, classes]; this and the next three are as in `Batch`
    heads: tl.tensor,
    known: tl.tensor,
    rates: tl.tensor,
    restarts: tl.tensor,  # [neurons, samples]
    visits: tl.tensor,  # positions in [neurons, samples], cell by cell
    bounds: tl.tensor,  # [cells + 1]: where a cell's visits begin
    busiest: tl.tensor,  # the cells, from the most visited to the least
    logits: tl.tensor,  # [classes, samples, neurons]: the output
    start: float,  # the weights of a new cell
    samples: int,
    classes: int,
    neurons: int,
    cells: int,
    class_stride: int,  # of the inputs
    width: constexpr,
    block: constexpr,  # the width, rounded up to a power of two
    rule: constexpr,
    learning: constexpr,
) -> None:
    """Take one cell of one class through its samples, with its weights in registers. All of them run side by side.

    An argument that is a `tl.tensor` points to the first element of a contiguous tensor.
    """
    cell, c = tl.load(busiest + tl.program_id(0) // classes), (tl.program_id(0) % classes).to(tl.int64)
    first, stop = tl.load(bounds + cell), tl.load(bounds + cell + 1)
    if first < stop:
        own, d = c * cells + cell, tl.arange(0, block)
        w = tl.load(weights + own * width + d, d < width, 0.0)
        bias, memory, is_finite = tl.load(biases + own), tl.load(memories + own), True
        neuron = tl.load(visits + first) // samples
        for i in tl.range(first, stop, num_stages=3):  # later samples are fetched meanwhile
            position = tl.load(visits + i)
            t = position - neuron * samples
            x = tl.load(inputs + c * class_stride * width + t * width + d, d < width, 0.0)
            if tl.load(restarts + position):
                w, bias, memory = tl.where(d < width, start, 0.0), 0.0, 0.0
            logit = tl.sum(w * x) + bias + tl.load(base + t * classes + c)
            tl.store(logits + (c * samples + t) * neurons + neuron, logit)
            if learning:
                step, changed = rule(logit, (tl.load(heads + t) == c).to(tl.float32), tl.load(rates + t), memory)
                is_known = c < tl.load(known + t)
                step, memory = tl.where(is_known, step, 0.0), tl.where(is_known, changed, memory)
                w, bias = tl.clamp(w + step * x, -_LIMIT, _LIMIT), tl.clamp(bias + step, -_LIMIT, _LIMIT)
                is_finite &= tl.abs(step) < float("inf")
        if learning:
            tl.store(weights + own * width + d, w, d < width)
            tl.store(biases + own, bias)
            tl.store(memories + own, tl.where(is_finite, memory, float("nan")))  # where the network looks for a fault
