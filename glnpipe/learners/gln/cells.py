"""The compiled inner loop.

A cell (one region of one neuron) is an online logistic regression on the samples that fall in it, so
a batch can be taken cell by cell, with the cell's weights in cache, and end as it would sample by sample.
"""

from typing import NamedTuple

import numpy as np

from glnpipe.compute import kernel

LOGIT_LIMIT = np.float32(np.log(0.99 / 0.01))
WEIGHT_LIMIT = np.float32(200)


class Batch(NamedTuple):
    """What a layer is given. A row of inputs ends in a constant 1, whose weight is the bias, and in zeros."""

    inputs: np.ndarray  # [classes, or 1 if they share it; samples; width]
    base: np.ndarray  # [samples, classes]: added to every neuron's logit
    heads: np.ndarray  # [samples]: the true class
    known: np.ndarray  # [samples]: how many classes exist, the sample's own included
    rates: np.ndarray  # [samples]
    regions: np.ndarray  # [neurons, samples]; ~region if its prototype is new, and the cell starts afresh


class Rule(NamedTuple):
    """How a layer's cells learn."""

    start: np.ndarray  # [width]: the weights of a new cell
    saturation: float  # the logit past which the error shrinks no further
    decay: float  # the rate is divided by sqrt(1 + decay * the cell's summed squared errors)


@kernel
def _step_and_dot(w: np.ndarray, step: np.float32, inputs: np.ndarray, following: np.ndarray) -> np.float32:
    """One pass over the weights serves a sample's update and the next sample's logit."""
    total = np.float32(0)
    for d in range(len(w)):
        value = w[d] - step * inputs[d]
        value = value if value < WEIGHT_LIMIT else WEIGHT_LIMIT
        value = value if value > -WEIGHT_LIMIT else -WEIGHT_LIMIT
        w[d] = value
        total += value * following[d]
    return total


@kernel
def _learn(w: np.ndarray, head: int, rule: Rule, batch: Batch, neuron: int, rows: np.ndarray, out: np.ndarray) -> None:
    """Train one class of one cell on `rows`, and write each row's logit from before its update.

    The last weight meets only zeros, so its place holds the sum that slows the cell down.
    """
    inputs = batch.inputs[head % len(batch.inputs)]
    step, last = np.float32(0), rows[0]
    for t in rows:
        if batch.regions[neuron, t] < 0:
            _reset(w, rule)
            step = np.float32(0)
        if head >= batch.known[t]:
            continue
        out[t] = logit = _step_and_dot(w, step, inputs[last], inputs[t]) + batch.base[t, head]
        error = 1 / (1 + np.exp(-min(max(logit, -rule.saturation), rule.saturation))) - (batch.heads[t] == head)
        step, last = np.float32(batch.rates[t] * error), t
        if rule.decay:
            step /= np.sqrt(np.float32(1) + w[-1])
            w[-1] += rule.decay * error**2
    _step_and_dot(w, step, inputs[last], inputs[last])


@kernel
def _reset(w: np.ndarray, rule: Rule) -> None:
    for d in range(len(w)):
        w[d] = rule.start[d]


@kernel
def _predict(w: np.ndarray, head: int, batch: Batch, rows: np.ndarray, out: np.ndarray) -> None:
    """Write the logits of one class of one cell, four rows to a pass over the weights."""
    inputs, end = batch.inputs[head % len(batch.inputs)], len(rows) - 1
    for i in range(0, len(rows), 4):
        four = rows[i], rows[min(i + 1, end)], rows[min(i + 2, end)], rows[min(i + 3, end)]
        a = b = c = e = np.float32(0)
        for d in range(len(w)):
            a += w[d] * inputs[four[0], d]
            b += w[d] * inputs[four[1], d]
            c += w[d] * inputs[four[2], d]
            e += w[d] * inputs[four[3], d]
        for t, logit in zip(four, (a, b, c, e)):  # noqa: B905
            out[t] = logit + batch.base[t, head]


@kernel
def _group(regions: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort: region r has the rows `order[bounds[r]:bounds[r + 1]]`."""
    bounds = np.zeros(count + 2, np.int64)
    for region in regions:
        bounds[max(region, ~region) + 2] += 1
    bounds = np.cumsum(bounds)
    order = np.empty(len(regions), np.int64)
    for t, region in enumerate(regions):
        order[bounds[max(region, ~region) + 1]] = t
        bounds[max(region, ~region) + 1] += 1
    return order, bounds


@kernel
def visit(
    weights: np.ndarray,  # [classes, slots, width]
    slots: np.ndarray,  # [neurons, regions]: where a cell's weights are stored, or -1
    stored: np.ndarray,  # [neurons, regions]: false if they must first be rebuilt from `past`
    rule: Rule,
    past: Batch,
    batch: Batch,
    learn: bool,
    first: int,
    stop: int,
    out: np.ndarray,  # [neurons, classes, samples]
) -> None:
    """Take the batch through the neurons from `first` to `stop`."""
    scratch, unused = np.empty_like(rule.start), np.empty(len(past.heads), np.float32)
    for neuron in range(first, stop):
        order, bounds = _group(batch.regions[neuron], slots.shape[1])
        past_order, past_bounds = _group(past.regions[neuron], slots.shape[1])
        for region, slot in enumerate(slots[neuron]):
            if bounds[region] == bounds[region + 1]:
                continue
            rows = order[bounds[region] : bounds[region + 1]]
            history = past_order[past_bounds[region] : past_bounds[region + 1]]
            afresh = batch.regions[neuron, rows[0]] < 0
            for head in range(out.shape[1]):
                w = weights[head, slot] if slot >= 0 and (learn or not afresh) else scratch
                if afresh or not stored[neuron, region]:
                    _reset(w, rule)
                    if len(history) and not afresh:
                        _learn(w, head, rule, past, neuron, history, unused)
                if learn:
                    _learn(w, head, rule, batch, neuron, rows, out[neuron, head])
                else:
                    _predict(w, head, batch, rows, out[neuron, head])
