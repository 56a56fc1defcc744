"""The compiled inner loop.

A cell (one region of one neuron) is an online logistic regression on the samples that fall in it, so
a batch can be taken cell by cell, with the cell's weights in cache, and end as it would sample by sample.
"""

from typing import Any, NamedTuple

import numpy as np

from glnpipe.compute import inner, kernel

LOGIT_LIMIT = np.float32(np.log(0.99 / 0.01))
WEIGHT_LIMIT = np.float32(200)

Pair = tuple[Any, Any]  # for two classes: they go together, and share each read of the inputs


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


@inner
def _clip(value: np.float32) -> np.float32:
    return min(max(value, -WEIGHT_LIMIT), WEIGHT_LIMIT)


@inner
def _step_and_dot(w: Pair, steps: Pair, inputs: Pair, last: int, following: int) -> Pair:
    """One pass over the weights serves the last sample's update and the following sample's logit."""
    a = b = np.float32(0)
    for d in range(len(w[0])):
        u, v = _clip(w[0][d] - steps[0] * inputs[0][last, d]), _clip(w[1][d] - steps[1] * inputs[1][last, d])
        a += u * inputs[0][following, d]
        b += v * inputs[1][following, d]
        w[0][d], w[1][d] = u, v
    return a, b


@inner
def _step(w: np.ndarray, product: float, head: int, rule: Rule, batch: Batch, t: int, out: np.ndarray) -> np.float32:
    """Write a sample's logit, and return its rate times its error (equation 3.13 of the thesis).

    The last weight meets only zeros, so its place holds the sum that slows the cell down.
    """
    if head >= batch.known[t]:
        return np.float32(0)
    out[head, t] = logit = product + batch.base[t, head]
    error = 1 / (1 + np.exp(-min(max(logit, -rule.saturation), rule.saturation))) - (batch.heads[t] == head)
    rate = batch.rates[t] / np.sqrt(1 + w[-1])
    w[-1] += rule.decay * error**2
    return np.float32(rate * error)


@inner
def _reset(w: Pair, rule: Rule) -> None:
    for d, value in enumerate(rule.start):
        w[0][d] = w[1][d] = value


@inner
def _inputs(batch: Batch, head: int) -> Pair:
    return batch.inputs[head % len(batch.inputs)], batch.inputs[(head + 1) % len(batch.inputs)]


@inner
def _learn(w: Pair, head: int, rule: Rule, batch: Batch, neuron: int, rows: np.ndarray, out: np.ndarray) -> None:
    """Train two classes of one cell on `rows`, and write each row's logits from before its update."""
    inputs, still = _inputs(batch, head), (np.float32(0), np.float32(0))
    steps, last = still, rows[0]
    for t in rows:
        if batch.regions[neuron, t] < 0:
            _reset(w, rule)
            steps = still
        a, b = _step_and_dot(w, steps, inputs, last, t)
        steps, last = (_step(w[0], a, head, rule, batch, t, out), _step(w[1], b, head + 1, rule, batch, t, out)), t
    _step_and_dot(w, steps, inputs, last, last)


@inner
def _predict(w: Pair, head: int, batch: Batch, rows: np.ndarray, out: np.ndarray) -> None:
    """Write the logits of two classes of one cell, four rows to a pass over the weights."""
    (x, y), (u, v), end = _inputs(batch, head), w, len(rows) - 1
    for i in range(0, len(rows), 4):
        p, q, r, s = rows[i], rows[min(i + 1, end)], rows[min(i + 2, end)], rows[min(i + 3, end)]
        up = uq = ur = us = vp = vq = vr = vs = np.float32(0)
        for d in range(len(u)):
            up, uq, ur, us = up + u[d] * x[p, d], uq + u[d] * x[q, d], ur + u[d] * x[r, d], us + u[d] * x[s, d]
            vp, vq, vr, vs = vp + v[d] * y[p, d], vq + v[d] * y[q, d], vr + v[d] * y[r, d], vs + v[d] * y[s, d]
        for t, a, b in ((p, up, vp), (q, uq, vq), (r, ur, vr), (s, us, vs)):
            out[head, t] = a + batch.base[t, head]
            if head + 1 < len(out):
                out[head + 1, t] = b + batch.base[t, head + 1]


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
    classes = out.shape[1]
    scratch, unused = np.zeros((2, len(rule.start)), np.float32), np.empty((classes, len(past.heads)), np.float32)
    for neuron in range(first, stop):
        order, bounds = _group(batch.regions[neuron], slots.shape[1])
        past_order, past_bounds = _group(past.regions[neuron], slots.shape[1])
        for region, slot in enumerate(slots[neuron]):
            if bounds[region] == bounds[region + 1]:
                continue
            rows = order[bounds[region] : bounds[region + 1]]
            history = past_order[past_bounds[region] : past_bounds[region + 1]]
            afresh = batch.regions[neuron, rows[0]] < 0
            for head in range(0, classes, 2):
                w = scratch[0], scratch[1]
                if slot >= 0 and (learn or not afresh):
                    w = weights[head, slot], weights[head + 1, slot] if head + 1 < classes else scratch[1]
                if afresh or not stored[neuron, region]:
                    _reset(w, rule)
                    if len(history) and not afresh:
                        _learn(w, head, rule, past, neuron, history, unused)
                if learn:
                    _learn(w, head, rule, batch, neuron, rows, out[neuron])
                else:
                    _predict(w, head, batch, rows, out[neuron])
