"""The compiled inner loop.

A cell (one region of one neuron) is an online logistic regression on the samples that fall in it, so
a batch can be taken cell by cell, with the cell's weights in cache, and end as it would sample by sample.
"""

from typing import NamedTuple

import numpy as np

from glnpipe.learners.gln.fast.simd import AVX512, FLOATS, INDEX, LANES, Array, Code, Value, generated
from glnpipe.learners.kernels import inner, kernel

LOGIT_LIMIT = np.float32(np.log(0.99 / 0.01))
WEIGHT_LIMIT = 200.0
LINE = 16  # weights in a cache line

_GROUP = 3 if AVX512 else 5  # classes that learn together, and share each read of the inputs; found by timing
_TILE = (5, 5) if AVX512 else (3, 4)  # classes and samples that are predicted together


class Batch(NamedTuple):
    """What a layer is given. A row of inputs ends in a constant 1, whose weight is the bias, and in zeros."""

    inputs: np.ndarray  # [classes, or 1 if they share it; samples; width], within ±LOGIT_LIMIT
    base: np.ndarray  # [samples, classes]: added to every neuron's logit
    heads: np.ndarray  # [samples]: the true class
    known: np.ndarray  # [samples]: how many classes exist, the sample's own included
    rates: np.ndarray  # [samples]
    regions: np.ndarray  # [neurons, samples]; ~region if its prototype is new, and the cell starts afresh


class Rule(NamedTuple):
    """How a layer's cells learn."""

    start: np.ndarray  # [width]: the weights of a new cell
    saturation: np.float32  # the logit past which the error shrinks no further
    decay: np.float32  # the rate is divided by sqrt(1 + decay * the cell's summed squared errors)


def _step_and_dot(clip: bool) -> Value:
    """One pass over a group's weights serves the last sample's update and the following sample's logit.

    `values` holds each class's step, and is given each class's product. The pass that does not `clip` is
    about a third quicker, and needs shared inputs. The other also puts the largest weight's size last in `values`.
    """

    def write(code: Code, w: Array, x: Array, last: Value, following: Value, later: Value, values: Array) -> None:
        for classes in code.cases(w.shape[0], _GROUP):
            steps = [code.spread(values[c]) for c in range(classes)]
            peak, *sums = (code.variable(FLOATS(None)) for _ in range(classes + 1))
            sources = [code.urem(INDEX(c * clip), x.shape[0]) for c in range(classes)]
            for d in code.loop(w.shape[1], LANES):
                for c in range(classes):
                    if clip or not c:
                        x.prefetch(sources[c], later, d)
                        old, new = x.read(sources[c], last, d), x.read(sources[c], following, d)
                    weights = code.add_product(w.read(c, d), steps[c], old)
                    if clip:
                        weights = code.pick("<", code.pick(">", weights, FLOATS(-WEIGHT_LIMIT)), FLOATS(WEIGHT_LIMIT))
                        code.store(code.pick(">", code.load(peak), code.apply(f"fabs.v{LANES}f32", weights)), peak)
                    w[c, d] = weights
                    code.store(code.add_product(code.load(sums[c]), weights, new), sums[c])
            for c in range(classes):
                values[c] = code.fold(code.load(sums[c]), code.fadd)
            if clip:
                values[_GROUP] = code.fold(code.load(peak), lambda a, b: code.pick(">", a, b))

    return generated(write)


_clipping, _quick = _step_and_dot(clip=True), _step_and_dot(clip=False)


@inner
def _advance(w: np.ndarray, x: np.ndarray, last: int, following: int, later: int, values: np.ndarray) -> None:
    """Clip only if a bound on the weights, kept last in `values`, says that one could have reached the limit."""
    step = np.float32(0)
    for c in range(len(w)):
        step = max(step, abs(values[c]))
    values[-1] += step * LOGIT_LIMIT
    if len(x) == 1 and values[-1] < 0.99 * WEIGHT_LIMIT:
        _quick((w, x, last, following, later, values))
    else:
        _clipping((w, x, last, following, later, values))


@inner
def _step(
    w: np.ndarray, product: np.float32, head: int, rule: Rule, batch: Batch, t: int, out: np.ndarray
) -> np.float32:
    """Write a sample's logit, and return minus its rate times its error (equation 3.13 of the thesis).

    The last weight meets only zeros, so its place holds the sum that slows the cell down.
    """
    if head >= batch.known[t]:
        return np.float32(0)
    out[head, t] = logit = product + batch.base[t, head]
    one = np.float32(1)
    error = np.float32(batch.heads[t] == head) - one / (
        one + np.exp(-min(max(logit, -rule.saturation), rule.saturation))
    )
    rate = batch.rates[t] / np.sqrt(one + w[-1])
    w[-1] = min(w[-1] + rule.decay * error * error, WEIGHT_LIMIT)
    return rate * error


@generated
def _prefetch(code: Code, w: Array, c: Value, d: Value) -> None:
    w.prefetch(c, d)


@inner
def _fetch(w: np.ndarray, share: int, shares: int) -> None:
    """Send for a share of the next cell's weights, so that they arrive from memory while this cell works."""
    for c in range(len(w)):
        for d in range(share * LINE, w.shape[1], shares * LINE):
            _prefetch((w, c, d))


@inner
def _reset(w: np.ndarray, rule: Rule) -> None:
    for c in range(len(w)):
        for d, value in enumerate(rule.start):
            w[c, d] = value


@inner
def _learn(
    w: np.ndarray,
    upcoming: np.ndarray,  # the weights that follow, if any
    first: int,
    rule: Rule,
    batch: Batch,
    neuron: int,
    rows: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    """Train one cell's classes from `first` on, and write each row's logits from before its update."""
    x, last = batch.inputs[first % len(batch.inputs) :], rows[0]
    values[:-1], values[-1] = 0, WEIGHT_LIMIT
    for i, t in enumerate(rows):
        if batch.regions[neuron, t] < 0:
            _reset(w, rule)
            values[:-1], values[-1] = 0, WEIGHT_LIMIT
        _advance(w, x, last, t, rows[min(i + 1, len(rows) - 1)], values)
        _fetch(upcoming, i, len(rows))
        for c in range(len(w)):
            values[c] = _step(w[c], values[c], first + c, rule, batch, t, out)
        last = t
    _advance(w, x, last, last, last, values)


@generated
def _dots(code: Code, w: Array, x: Array, rows: Array, out: Array) -> None:
    """Write `w[c] . x[t]` to `out[c, t]`, for a tile of classes and the first rows. The last row fills up the tile."""
    end = code.sub(rows.shape[0], INDEX(1))
    places = [rows[code.pick("<", INDEX(i), end)] for i in range(2 * _TILE[1])]
    places, later = places[: _TILE[1]], places[_TILE[1] :]
    for classes in code.cases(w.shape[0], _TILE[0]):
        sums = [[code.variable(FLOATS(None)) for _ in range(classes)] for _ in places]
        for d in code.loop(w.shape[1], LANES):
            for t in later if classes == 1 else ():  # so narrow a tile would wait for memory
                x.prefetch(t, d)
            weights = [w.read(c, d) for c in range(classes)]
            for t, totals in zip(places, sums, strict=True):
                inputs = x.read(t, d)
                for c, total in enumerate(totals):
                    code.store(code.add_product(code.load(total), weights[c], inputs), total)
        for t, totals in zip(places, sums, strict=True):
            for c, total in enumerate(totals):
                out[c, t] = code.fold(code.load(total), code.fadd)


@inner
def _groups(classes: int, most: int) -> int:
    return -(-classes // most)


@inner
def _predict(w: np.ndarray, batch: Batch, rows: np.ndarray, out: np.ndarray) -> None:
    """Write the logits of one cell."""
    tiles = _groups(len(w), _TILE[0] if len(batch.inputs) == 1 else 1)
    for some in range(0, tiles, _TILE[1]):  # few enough for their weights to stay in cache
        for i in range(0, len(rows), _TILE[1]):
            for tile in range(some, min(some + _TILE[1], tiles)):
                first, stop = len(w) * tile // tiles, len(w) * (tile + 1) // tiles
                _dots((w[first:stop], batch.inputs[first % len(batch.inputs)], rows[i:], out[first:stop]))
    for t in rows:
        for c in range(len(w)):
            out[c, t] += batch.base[t, c]


@kernel
def _sort(regions: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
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
    classes, groups = out.shape[1], _groups(out.shape[1], _GROUP)
    scratch, values = np.empty((classes, 1, len(rule.start)), np.float32), np.empty(_GROUP + 1, np.float32)
    unused = np.empty((classes, len(past.heads)), np.float32)
    for neuron in range(first, stop):
        order, bounds = _sort(batch.regions[neuron], slots.shape[1])
        past_order, past_bounds = _sort(past.regions[neuron], slots.shape[1])
        visited = np.flatnonzero(np.diff(bounds))
        for i, region in enumerate(visited):
            slot = slots[neuron, region]
            following = slots[neuron, visited[i + 1]] if i + 1 < len(visited) else -1
            upcoming = weights[:classes, following] if following >= 0 else scratch[:0, 0]
            rows = order[bounds[region] : bounds[region + 1]]
            history = past_order[past_bounds[region] : past_bounds[region + 1]]
            afresh = batch.regions[neuron, rows[0]] < 0
            cell = weights[:classes, slot] if slot >= 0 and (learn or not afresh) else scratch[:, 0]
            for group in range(groups):
                head, end = classes * group // groups, classes * (group + 1) // groups
                w = cell[head:end]
                if afresh or not stored[neuron, region]:
                    _reset(w, rule)
                    if len(history) and not afresh:
                        _learn(w, w[:0], head, rule, past, neuron, history, values, unused)
                if learn:
                    _learn(w, upcoming[head:end], head, rule, batch, neuron, rows, values, out[neuron])
            if not learn:
                _predict(cell, batch, rows, out[neuron])
