"""Products of a few rows of weights with chosen rows of inputs.

Weights are [rows, width], and inputs [rows, samples, width], or [1, samples, width] if all rows share them.
The width is a multiple of `LINE`.
"""

import numpy as np

from glnpipe.learners.gln.fast.simd import AVX512, FLOATS, INDEX, LANES, Array, Code, Value, generated
from glnpipe.learners.kernels import inner

LINE = 16  # floats in a cache line
GROUP = 3 if AVX512 else 5  # the most rows that `add_then_dot` takes; found by timing
_TILE_ROWS, _TILE_SAMPLES = (5, 5) if AVX512 else (3, 4)


@generated
def _add_then_dot(
    code: Code, w: Array, steps: Array, x: Array, added: Value, dotted: Value, later: Value, out: Array
) -> None:
    for sources in code.cases(code.smaller(x.shape[0], INDEX(2)), 2):
        for rows in code.cases(w.shape[0], GROUP):
            step = [code.spread(steps[r]) for r in range(rows)]
            sums = [code.variable(FLOATS(None)) for _ in range(rows)]
            for d in code.loop(w.shape[1], LANES):
                for r in range(rows):
                    if sources > 1 or r == 0:
                        x.prefetch(r, later, d)
                        old, new = x.read(r, added, d), x.read(r, dotted, d)
                    w[r, d] = weights = code.add_product(w.read(r, d), step[r], old)
                    code.store(code.add_product(code.load(sums[r]), weights, new), sums[r])
            for r in range(rows):
                out[r] = code.fold(code.load(sums[r]), code.fadd)


@generated
def _prefetch(code: Code, w: Array, r: Value, d: Value) -> None:
    w.prefetch(r, d)


@inner
def _largest(values: np.ndarray) -> np.float32:
    top = np.float32(0)
    for d in range(len(values)):
        top = max(top, abs(values[d]))
    return top


@generated
def _clip(code: Code, w: Array, limit: Value, peaks: Array) -> None:
    """`peaks` are given each row's largest absolute value from before."""
    high, low = code.spread(limit), code.spread(code.fneg(limit))
    for r in code.loop(w.shape[0]):
        peak = code.variable(FLOATS(None))
        for d in code.loop(w.shape[1], LANES):
            weights = w.read(r, d)
            w[r, d] = code.larger(code.smaller(weights, high), low)
            code.store(code.larger(code.load(peak), code.apply(f"fabs.v{LANES}f32", weights)), peak)
        peaks[r] = code.fold(code.load(peak), code.larger)


@inner
def add_then_dot(
    w: np.ndarray, steps: np.ndarray, x: np.ndarray, samples: np.ndarray, i: int, limits: tuple, out: np.ndarray
) -> tuple:
    """`w[r] = clip(w[r] + steps[r] * x[samples[i - 1]])`, and then `out[r] = w[r] . x[samples[i]]`. Spoils `steps`.

    A position beyond either end of `samples` stands for that end. `limits` are the size at which to clip, the most that
    an input can be, and the room that the weights are known to have. They are returned for the next call.
    """
    for r in range(len(w)):  # the weights that follow in memory are likely the next; each call sends for a share
        for d in range(i * LINE, w.shape[1], (len(samples) + 1) * LINE):
            _prefetch((w, r, w.shape[1] + d))
    limit, input_limit, room = limits
    room, last = room - _largest(steps) * input_limit, len(samples) - 1
    added, dotted, later = samples[max(i - 1, 0)], samples[min(i, last)], samples[min(i + 1, last)]
    for _ in range(2):  # the second pass is for weights that had to be clipped
        _add_then_dot((w, steps, x, added, dotted, later, out))
        if room < 0:  # looking at every weight after every step would take up to 40% longer
            _clip((w, limit, steps))  # the steps have been taken, so their array can hold the rows' peaks
            room = np.float32(0.99) * limit - _largest(steps)  # 1% allows for rounding
        if room >= 0:
            break
        steps[:] = 0
    return limit, input_limit, room


@generated
def _dot_tile(code: Code, w: Array, x: Array, samples: Array, later: Value, out: Array) -> None:
    """As `dots`, for a tile of rows and the first samples, of which the last fills it up. Sends for the row `later`."""
    last = code.sub(samples.shape[0], INDEX(1))
    places = [samples[code.smaller(INDEX(i), last)] for i in range(_TILE_SAMPLES)]
    for rows in code.cases(w.shape[0], _TILE_ROWS):
        sums = [[code.variable(FLOATS(None)) for _ in range(rows)] for _ in places]
        for d in code.loop(w.shape[1], LANES):
            w.prefetch(later, d)
            weights = [w.read(r, d) for r in range(rows)]
            for t, totals in zip(places, sums, strict=True):
                inputs = x.read(t, d)
                for r, total in enumerate(totals):
                    code.store(code.add_product(code.load(total), weights[r], inputs), total)
        for t, totals in zip(places, sums, strict=True):
            for r, total in enumerate(totals):
                out[t, r] = code.fold(code.load(total), code.fadd)


@inner
def dots(w: np.ndarray, x: np.ndarray, samples: np.ndarray, out: np.ndarray) -> None:
    """`out[t, r] = w[r] . x[t]`, for each t in `samples`. A tile of rows stays in cache while the samples pass by."""
    tiles = -(-len(w) // _TILE_ROWS) if len(x) == 1 else len(w)
    for tile in range(tiles):
        first, stop = len(w) * tile // tiles, len(w) * (tile + 1) // tiles
        for i in range(0, len(samples), _TILE_SAMPLES):
            later = min(stop + i // _TILE_SAMPLES, stop + _TILE_ROWS - 1, len(w) - 1) - first
            _dot_tile((w[first:stop], x[first % len(x)], samples[i:], later, out[:, first:stop]))
