"""A solved cell: linear discriminant analysis of the samples `h` that it is sent."""

from typing import NamedTuple

import numpy as np

from glnpipe.learners.gln.fast.nearest import dot
from glnpipe.learners.gln.solved.lapack import add_products, solve_in_place
from glnpipe.learners.kernels import kernel

MEAN_PRIOR = np.float32(4)  # the weight of a class's expected mean, in samples
COVARIANCE_PRIOR = np.float32(50)  # and of the expected covariance


class Sums(NamedTuple):
    """All that a cell keeps of its samples. A layer's have a leading axis of cells."""

    counts: np.ndarray  # [classes]
    totals: np.ndarray  # [classes, rank]: the sum of h
    scatter: np.ndarray  # packed [rank, rank]: the sum of r r^T, where r is h less the mean of its class


class Prior(NamedTuple):
    """What a cell expects before its first sample."""

    means: np.ndarray  # [classes, rank]
    covariance: np.ndarray  # packed [rank, rank]


class Linear(NamedTuple):
    """The scores `weights @ h + biases`. A layer's have a leading axis of cells."""

    weights: np.ndarray  # [classes, rank]
    biases: np.ndarray  # [classes]


@kernel
def learn(sums: Sums, h: np.ndarray, heads: np.ndarray, rows: np.ndarray) -> None:
    """Add these `rows` of the samples, by Welford's method."""
    totals = np.zeros_like(sums.totals)  # adding samples one by one to a large sum would round them away
    residuals = np.empty((len(rows), h.shape[1]), np.float32)
    for i, t in enumerate(rows):
        c, count = heads[t], sums.counts[heads[t]]
        share, weight = np.float32(1 / max(count, 1)), np.float32(np.sqrt(count / (count + 1)))
        for d in range(h.shape[1]):
            residuals[i, d] = weight * (h[t, d] - share * (sums.totals[c, d] + totals[c, d]))
            totals[c, d] += h[t, d]
        sums.counts[c] += 1
    np.add(sums.totals, totals, sums.totals)
    add_products(sums.scatter, residuals)


@kernel
def solve(sums: Sums, prior: Prior) -> Linear:
    """Each class's log-likelihood, up to a constant, under a normal-inverse-Wishart prior."""
    (classes, rank), samples, present = sums.totals.shape, sums.counts.sum(), np.flatnonzero(sums.counts)
    offset = np.zeros(rank, np.float32)  # of this region, from its classes' means
    for c in present:
        for d in range(rank):
            offset[d] += sums.totals[c, d] - sums.counts[c] * prior.means[c, d]

    # Samples draw their class's mean away from where it was expected, and their surprise adds to the scatter.
    means, surprises = prior.means + offset / samples, np.empty((len(present), rank), np.float32)
    for i, c in enumerate(present):
        count = sums.counts[c]
        pull = count / (count + MEAN_PRIOR)
        for d in range(rank):
            surprise = sums.totals[c, d] / count - means[c, d]
            means[c, d] += pull * surprise
            surprises[i, d] = np.sqrt(MEAN_PRIOR * pull) * surprise
    scatter = sums.scatter + COVARIANCE_PRIOR * prior.covariance
    add_products(scatter, surprises)

    weights, biases = (samples + COVARIANCE_PRIOR) * means, np.zeros(classes, np.float32)
    solve_in_place(scatter, weights)
    for head in range(classes):
        biases[head] = dot(means[head], weights[head]) / -2
    return Linear(weights, biases)


@kernel
def output(sums: Sums, prior: Prior, usual: Linear, usual_size: float, out: Linear) -> None:
    """How a cell's scores differ from the `usual` ones, of all samples. A crowded cell is less local, and says less."""
    own = solve(sums, prior)
    say = np.float32(np.sqrt((usual_size + COVARIANCE_PRIOR) / (sums.counts.sum() + COVARIANCE_PRIOR)))
    for c in range(len(own.biases)):
        out.biases[c] = say * (own.biases[c] - usual.biases[c])
        for d in range(own.weights.shape[1]):
            out.weights[c, d] = say * (own.weights[c, d] - usual.weights[c, d])


def prior_from(everything: Sums) -> Prior:
    """The class means of all samples, and their variances within classes, taken halfway to a sphere."""
    from scipy.linalg.lapack import stfttr, strttf

    squares = stfttr(everything.totals.shape[1], everything.scatter)[0].diagonal()
    means, deviations = everything.totals / everything.counts[:, None], np.sqrt(squares / everything.counts.sum())
    rounding = 1e-6 * squares.mean() / COVARIANCE_PRIOR + 1e-4  # keeps every scatter positive definite
    return Prior(means, strttf(np.diag(deviations * deviations.mean() + rounding))[0])
