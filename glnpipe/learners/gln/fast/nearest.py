"""For each sample, the nearest point in each of many sets.

The nearest point p to z has the largest `p.z + offset`, where the offset is `-|p|^2 / 2`. The products come from a
matrix product, whose rounding varies with the batch. Near-ties are therefore settled by `dot`, which always rounds
alike, so that the answer does not.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir

from glnpipe.learners.gln.fast.simd import INDEX, LANES, Array, Code, Value, generated, integers
from glnpipe.learners.kernels import inner, kernel

EMPTY = -np.inf  # the offset of a place that holds no point
_TOO_CLOSE = -1


class Comparison(NamedTuple):
    """Samples, sets of points, and their approximate products."""

    z: np.ndarray  # [samples, features]
    points: np.ndarray  # [sets, size, features]
    offsets: np.ndarray  # [sets, size]
    products: np.ndarray  # [samples, sets * size], or larger
    slack: np.ndarray  # [samples]: how far off the difference of two products may be


@inner
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for d in range(len(a)):
        total += a[d] * b[d]
    return np.float64(total)


@kernel
def lengths(z: np.ndarray) -> np.ndarray:
    return np.sqrt(np.array([dot(z[t], z[t]) for t in range(len(z))]))


@generated
def _leader(code: Code, products: Array, offsets: Array, slack: Value) -> Value:
    """The point with the best score, or _TOO_CLOSE if another is within `slack`. Each lane finds its own top two."""
    doubles, ints = ir.VectorType(ir.DoubleType(), LANES), integers(32)
    best, second, index = (code.variable(start) for start in (doubles(-np.inf), doubles(-np.inf), ints(None)))
    count = code.spread(code.trunc(offsets.shape[0], ints.element))
    for r in code.loop(offsets.shape[0], LANES):
        indices = code.add(code.spread(code.trunc(r, ints.element)), ints(list(range(LANES))))
        lanes, top = code.icmp_signed("<", indices, count), code.load(best)
        scores = code.fadd(code.fpext(products.read_some(r, lanes, 0), doubles), offsets.read_some(r, lanes, -np.inf))
        code.store(code.pick(">", code.load(second), code.pick("<", scores, top)), second)
        code.store(code.select(code.fcmp_ordered(">", scores, top), indices, code.load(index)), index)
        code.store(code.pick(">", scores, top), best)

    def reaching(scores: Value, floor: Value) -> Value:
        """A bit for each lane."""
        lanes = code.fcmp_ordered(">=", code.load(scores), code.spread(floor))
        return code.zext(code.bitcast(lanes, ir.IntType(LANES)), INDEX)

    top = code.fold(code.load(best), lambda a, b: code.pick(">", a, b))
    lane = code.cttz(reaching(best, top), ir.IntType(1)(False))
    leader = code.zext(code.extract_element(code.load(index), lane), INDEX)
    close = code.add(*(code.ctpop(reaching(scores, code.fsub(top, slack))) for scores in (best, second)))
    return code.select(code.icmp_signed("==", close, INDEX(1)), leader, INDEX(_TOO_CLOSE))


@inner
def _settle(compared: Comparison, t: int, j: int) -> int:
    """The exact best of the points that are within the slack of the leading one."""
    offsets = compared.offsets[j]
    products, top = compared.products[t, j * len(offsets) :], -np.inf
    for p in range(len(offsets)):
        top = max(top, products[p] + offsets[p])
    best, best_score = 0, -np.inf
    for p in range(len(offsets)):
        if products[p] + offsets[p] >= top - compared.slack[t]:
            score = dot(compared.points[j, p], compared.z[t]) + offsets[p]
            if score > best_score:
                best, best_score = p, score
    return best


@inner
def nearest(compared: Comparison, t: int, j: int) -> int:
    """The nearest point of set j to sample t."""
    offsets = compared.offsets[j]
    leader = _leader((compared.products[t, j * len(offsets) :], offsets, compared.slack[t]))
    return _settle(compared, t, j) if leader == _TOO_CLOSE else leader


@inner
def all_nearest(compared: Comparison, out: np.ndarray) -> None:
    """Fill `out` [samples, sets]."""
    sets, size = compared.offsets.shape
    for t in range(len(out)):  # along the products
        for j in range(sets):
            out[t, j] = _leader((compared.products[t, j * size :], compared.offsets[j], compared.slack[t]))
    for j in range(sets):  # while a set's points are in cache
        for t in range(len(out)):
            if out[t, j] == _TOO_CLOSE:
                out[t, j] = _settle(compared, t, j)


@inner
def adopt(compared: Comparison, t: int, j: int, place: int) -> None:
    """Make sample t a point of set j, and mend its products with later samples."""
    z = compared.z
    for d in range(z.shape[1]):
        compared.points[j, place, d] = z[t, d]
    compared.offsets[j, place] = dot(z[t], z[t]) / -2
    for later in range(t + 1, len(z)):
        compared.products[later, j * compared.offsets.shape[1] + place] = dot(z[t], z[later])
