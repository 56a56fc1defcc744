"""The model: how one cell predicts and learns.

A neuron's gating sends each sample to one of its cells. A cell is an online logistic regression for each class
against the rest, on the samples that it is sent. Numba compiles this file as it stands.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from glnpipe.learners.gln.fast.vectors import add_then_dot, dots
from glnpipe.learners.kernels import inner

LOGIT_LIMIT = np.float32(np.log(0.99 / 0.01))  # of a layer's inputs
WEIGHT_LIMIT = np.float32(200)
MEMORY_LIMIT = np.float32(200)  # so that decay never slows a cell more than 14 times

Rule = Callable[..., tuple[float, float]]  # (logit, target, rate, memory) -> (step, memory)


def logistic_rule(saturate: bool, decay: float) -> Rule:
    """Gradient descent on the log loss (equation 3.13 of the thesis), slowed by the cell's past errors."""
    limit = LOGIT_LIMIT if saturate else np.float32(30)  # past 30 the error is nil, and tiny numbers are slow
    one, slowing = np.float32(1), np.float32(decay)  # single precision is quicker

    def rule(logit: float, target: float, rate: float, memory: float) -> tuple[Any, Any]:
        error = target - one / (one + np.exp(-np.minimum(np.maximum(logit, -limit), limit)))
        step = rate * error / np.sqrt(one + memory)
        return step, min(memory + slowing * error * error, MEMORY_LIMIT)

    return rule


class Cell(NamedTuple):
    """One cell, for some consecutive classes."""

    weights: np.ndarray  # [classes, width]
    memory: np.ndarray  # [classes]: the rule's
    steps: np.ndarray  # [classes]: room for the rule's latest
    first: int  # the number of the first class


class Batch(NamedTuple):
    """Samples, as a layer is given them. A row of inputs ends in a constant 1, whose weight is the bias."""

    inputs: np.ndarray  # [classes, or 1 if they share it; samples; width]
    base: np.ndarray  # [samples, classes]: the base prediction, which is added to the logit
    # The rest is only for learning.
    heads: np.ndarray = np.zeros(0, np.int64)  # [samples]: the true class
    known: np.ndarray = np.zeros(0, np.int64)  # [samples]: the classes that learn it: all so far, or none if held out
    rates: np.ndarray = np.zeros(0, np.float32)  # [samples]


@inner
def predict(weights: np.ndarray, batch: Batch, rows: np.ndarray, logits: np.ndarray) -> None:
    """For the samples `rows`, set `logits[t, c]` to `weights[c] . inputs[t] + base[t, c]`."""
    dots(weights, batch.inputs, rows, logits)
    for t in rows:
        for c in range(len(weights)):
            logits[t, c] += batch.base[t, c]


@inner
def learn(cell: Cell, rule: Rule, batch: Batch, rows: np.ndarray, logits: np.ndarray) -> None:
    """Predict each of the samples `rows` in turn, and then move the weights by the rule's step times its inputs.

    The predictions go to `logits` [samples, classes].
    """
    weights, memory, steps, first = cell
    inputs = batch.inputs if len(batch.inputs) == 1 else batch.inputs[first : first + len(weights)]
    steps[:], limits = 0, (WEIGHT_LIMIT, LOGIT_LIMIT, np.float32(0))
    for i, t in enumerate(rows):
        # One pass over the weights takes the previous sample's step, clips them, and multiplies them by this sample.
        limits = add_then_dot(weights, steps, inputs, rows, i, limits, logits[t, first:])
        for c in range(len(weights)):
            head = first + c
            logits[t, head], steps[c] = logits[t, head] + batch.base[t, head], 0
            if head < batch.known[t]:
                target = np.float32(batch.heads[t] == head)
                steps[c], memory[c] = rule(logits[t, head], target, batch.rates[t], memory[c])
    add_then_dot(weights, steps, inputs, rows, len(rows), limits, steps)  # the last step, with products unused
