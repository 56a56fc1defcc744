"""Compiled nearest-prototype search.

The nearest prototype p to z has the largest `p.z - |p|^2 / 2`. The products come from a matrix
product, whose rounding varies with the batch and the device; near-ties are therefore settled by
`dot`, which always rounds alike, so that a sample's region does not.
"""

import numpy as np
from llvmlite import ir

from glnpipe.learners.gln.fast.simd import INDEX, LANES, Array, Code, Value, generated, integers
from glnpipe.learners.kernels import inner, kernel

DEVIATIONS = 5.5  # of a random error, that a slack allows for; a wrong region has odds of about 1e-10
_ROUNDING = 1e-5  # of a float32 product, relative to its factors' lengths; generous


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
    """The region with the best score, or ~region if another is within `slack`. Each lane finds its own top two."""
    doubles, ints = ir.VectorType(ir.DoubleType(), LANES), integers(32)
    best, second, region = (code.variable(start) for start in (doubles(-np.inf), doubles(-np.inf), ints(None)))
    count = code.spread(code.trunc(offsets.shape[0], ints.element))
    for r in code.loop(offsets.shape[0], LANES):
        regions = code.add(code.spread(code.trunc(r, ints.element)), ints(list(range(LANES))))
        lanes, top = code.icmp_signed("<", regions, count), code.load(best)
        scores = code.fadd(code.fpext(products.read_some(r, lanes, 0), doubles), offsets.read_some(r, lanes, -np.inf))
        code.store(code.pick(">", code.load(second), code.pick("<", scores, top)), second)
        code.store(code.select(code.fcmp_ordered(">", scores, top), regions, code.load(region)), region)
        code.store(code.pick(">", scores, top), best)

    def reaching(scores: Value, floor: Value) -> Value:
        """A bit for each lane."""
        lanes = code.fcmp_ordered(">=", code.load(scores), code.spread(floor))
        return code.zext(code.bitcast(lanes, ir.IntType(LANES)), INDEX)

    top = code.fold(code.load(best), lambda a, b: code.pick(">", a, b))
    lane = code.cttz(reaching(best, top), ir.IntType(1)(False))
    leader = code.zext(code.extract_element(code.load(region), lane), INDEX)
    close = code.add(*(code.ctpop(reaching(scores, code.fsub(top, slack))) for scores in (best, second)))
    return code.select(code.icmp_signed("==", close, INDEX(1)), leader, code.not_(leader))


@inner
def _settle(
    region: int, products: np.ndarray, z: np.ndarray, prototypes: np.ndarray, offsets: np.ndarray, slack: float
) -> int:
    """The exact best of the regions that are within `slack` of the leading one."""
    floor, exact = products[region] + offsets[region] - slack, -np.inf
    for r in range(len(offsets)):
        if products[r] + offsets[r] >= floor:
            score = dot(prototypes[r], z) + offsets[r]
            if score > exact:
                exact, region = score, r
    return region


@inner
def _nearest(products: np.ndarray, z: np.ndarray, prototypes: np.ndarray, offsets: np.ndarray, slack: float) -> int:
    """The region of one sample in one neuron. An offset of -inf marks an empty place."""
    region = _leader((products, offsets, slack))
    return region if region >= 0 else _settle(~region, products, z, prototypes, offsets, slack)


@kernel
def assign(
    products: np.ndarray,  # [samples, neurons * regions], or larger
    slack: np.ndarray,  # [samples]: how far off the difference of two products may be
    z: np.ndarray,  # [samples, features]
    prototypes: np.ndarray,  # [neurons, regions, features]
    offsets: np.ndarray,  # [neurons, regions]
    out: np.ndarray,  # [samples, neurons]
) -> None:
    for t in range(len(z)):  # along the products
        for j in range(len(offsets)):
            out[t, j] = _leader((products[t, j * offsets.shape[1] :], offsets[j], slack[t]))
    for j in range(len(offsets)):  # while a neuron's prototypes are in cache
        for t in range(len(z)):
            if out[t, j] < 0:
                own = products[t, j * offsets.shape[1] :]
                out[t, j] = _settle(~out[t, j], own, z[t], prototypes[j], offsets[j], slack[t])


@kernel
def claim(regions: np.ndarray, fresh: np.ndarray) -> None:
    """Mark the first sample that falls to each `fresh` prototype, which then is fresh no more."""
    for j in range(len(regions)):
        for t, region in enumerate(regions[j]):
            if fresh[j, region]:
                regions[j, t], fresh[j, region] = ~region, False


def rounding(length: np.ndarray, longest: float) -> np.ndarray:
    """The slack for samples of the given lengths, and prototypes up to `longest`."""
    return _ROUNDING * length * longest


@kernel
def _adopt(
    t: int, region: int, products: np.ndarray, z: np.ndarray, prototypes: np.ndarray, offsets: np.ndarray
) -> None:
    """Make sample t a prototype of one neuron, and mend that neuron's products with later samples."""
    prototypes[region] = z[t]
    offsets[region] = dot(z[t], z[t]) / -2
    for later in range(t + 1, len(z)):
        products[later, region] = dot(z[t], z[later])


@kernel
def assign_sampling(
    products: np.ndarray,
    slack: np.ndarray,
    z: np.ndarray,
    prototypes: np.ndarray,
    offsets: np.ndarray,
    out: np.ndarray,  # [neurons, samples]
    fresh: np.ndarray,  # [neurons, regions]: no sample has yet fallen to this prototype
    takes: np.ndarray,  # [neurons, samples]: the region whose prototype the sample becomes, or -1
) -> None:
    """As `assign`, while prototypes are being replaced."""
    for j in range(len(offsets)):
        own = products[:, j * offsets.shape[1] :]
        for t in range(len(z)):
            region = _nearest(own[t], z[t], prototypes[j], offsets[j], slack[t])
            out[j, t] = ~region if fresh[j, region] else region
            fresh[j, region] = False
            if takes[j, t] >= 0:
                _adopt(t, takes[j, t], own, z, prototypes[j], offsets[j])
                fresh[j, takes[j, t]] = True


@kernel
def assign_growing(
    products: np.ndarray,
    slack: np.ndarray,
    z: np.ndarray,
    prototypes: np.ndarray,
    offsets: np.ndarray,
    out: np.ndarray,  # [neurons, samples]
    idle: np.ndarray,  # [neurons, regions]: samples since the prototype was last the nearest
    allowed: np.ndarray,  # [neurons, samples]: the random mask
    thresholds: np.ndarray,  # [samples]
    patience: int,
) -> None:
    """As `assign`, while far samples become prototypes and idle prototypes are dropped."""
    for j in range(len(offsets)):
        own = products[:, j * offsets.shape[1] :]
        for t in range(len(z)):
            out[j, t] = region = _nearest(own[t], z[t], prototypes[j], offsets[j], slack[t])
            free = offsets[j].argmin()
            if offsets[j, free] == -np.inf and (allowed[j, t] or offsets[j, region] == -np.inf):
                score = dot(prototypes[j, region], z[t]) + offsets[j, region]
                if dot(z[t], z[t]) - 2 * score > thresholds[t] ** 2:
                    _adopt(t, free, own, z, prototypes[j], offsets[j])
                    out[j, t], region = ~free, free
            for r in range(offsets.shape[1]):
                idle[j, r] = 0 if r == region else idle[j, r] + 1
                if idle[j, r] >= patience:
                    offsets[j, r] = -np.inf
