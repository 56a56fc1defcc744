"""Compiled nearest-prototype search.

The nearest prototype p to z has the largest `p.z - |p|^2 / 2`. The products come from a matrix
product, whose rounding varies with the batch and the device; near-ties are therefore settled by
`dot`, which always rounds alike, so that a sample's region does not.
"""

import numpy as np

from glnpipe.compute import inner, kernel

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


@inner
def _nearest(products: np.ndarray, z: np.ndarray, prototypes: np.ndarray, offsets: np.ndarray, slack: float) -> int:
    """The region of one sample in one neuron. An offset of -inf marks an empty place."""
    best, second, region = -np.inf, -np.inf, 0
    for r in range(len(offsets)):
        score = products[r] + offsets[r]
        second = max(second, min(score, best))
        region = r if score > best else region
        best = max(best, score)
    if second >= best - slack:
        exact = -np.inf
        for r in range(len(offsets)):
            if products[r] + offsets[r] >= best - slack:
                score = dot(prototypes[r], z) + offsets[r]
                if score > exact:
                    exact, region = score, r
    return region


@kernel
def assign(
    products: np.ndarray,  # [samples, neurons * regions], or larger
    slack: np.ndarray,  # [samples]: how far off the difference of two products may be
    z: np.ndarray,  # [samples, features]
    prototypes: np.ndarray,  # [neurons, regions, features]
    offsets: np.ndarray,  # [neurons, regions]
    out: np.ndarray,  # [samples, neurons]
) -> None:
    for j in range(len(offsets)):
        for t in range(len(z)):
            out[t, j] = _nearest(products[t, j * offsets.shape[1] :], z[t], prototypes[j], offsets[j], slack[t])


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
