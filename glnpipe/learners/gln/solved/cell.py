"""A solved cell: linear discriminant analysis of the samples `h` that it is sent.

A symmetric matrix is kept in LAPACK's rectangular full packed form, which takes half the memory.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

MEAN_PRIOR = 4.0  # the weight of a class's expected mean, in samples
COVARIANCE_PRIOR = 50.0  # and of the expected covariance


class Sums(NamedTuple):
    """All that a cell keeps of its samples. A layer's have a leading axis of cells."""

    counts: np.ndarray  # [classes]
    totals: np.ndarray  # [classes, rank]: the sum of h
    products: np.ndarray  # packed [rank, rank]: the sum of h h^T


class Prior(NamedTuple):
    """What a cell expects before its first sample."""

    means: np.ndarray  # [classes, rank]
    covariance: np.ndarray  # packed [rank, rank]


class Linear(NamedTuple):
    """The scores `weights @ h + biases`. A layer's have a leading axis of cells."""

    weights: np.ndarray  # [classes, rank]
    biases: np.ndarray  # [classes]


def learn(sums: Sums, h: np.ndarray, heads: np.ndarray) -> None:
    members = np.equal.outer(np.arange(len(sums.counts)), heads).astype(np.float32)
    sums.counts[:] += members.sum(1)
    sums.totals[:] += members @ h
    sums.products[:] = _plus_products(sums.products, 1, h)


def solve(sums: Sums, prior: Prior) -> Linear:
    """Each class's log-likelihood, up to a constant, under a normal-inverse-Wishart prior."""
    samples, rank = sums.counts.sum(), sums.totals.shape[1]
    offset = (sums.totals.sum(0) - sums.counts @ prior.means) / samples  # of this region, from its classes' means
    expected, strengths = prior.means + offset, sums.counts[:, None] + MEAN_PRIOR
    means = (sums.totals + MEAN_PRIOR * expected) / strengths

    present = sums.counts > 0  # the two terms of any other class cancel
    scatter = sums.products + COVARIANCE_PRIOR * prior.covariance
    scatter = _plus_products(scatter, MEAN_PRIOR, expected[present])
    scatter = _plus_products(scatter, -1, np.sqrt(strengths[present]) * means[present])

    factor, failed = lapack.spftrf(rank, scatter, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("A solved cell's covariance is not positive definite.")
    weights, _ = lapack.spftrs(rank, factor, (samples + COVARIANCE_PRIOR) * means.T, overwrite_b=True)
    return Linear(weights.T, np.einsum("cr,rc->c", means, weights) / -2)


def output(sums: Sums, prior: Prior, usual: Linear, usual_size: float) -> Linear:
    """How a cell's scores differ from the `usual` ones, of all samples. A crowded cell is less local, and says less."""
    own = solve(sums, prior)
    say = np.sqrt((usual_size + COVARIANCE_PRIOR) / (sums.counts.sum() + COVARIANCE_PRIOR))
    return Linear(say * (own.weights - usual.weights), say * (own.biases - usual.biases))


def prior_from(everything: Sums) -> Prior:
    """The class means of all samples, and their variances within classes, taken halfway to a sphere."""
    samples, rank = everything.counts.sum(), everything.totals.shape[1]
    means = everything.totals / everything.counts[:, None]
    squares = lapack.stfttr(rank, everything.products)[0].diagonal()
    deviations = np.sqrt(np.maximum(squares - everything.counts @ means**2, 0) / samples)
    rounding = 1e-6 * squares.mean() / COVARIANCE_PRIOR + 1e-4  # keeps every scatter positive definite
    return Prior(means, lapack.strttf(np.diag(deviations * deviations.mean() + rounding))[0])


def _plus_products(packed: np.ndarray, factor: float, rows: np.ndarray) -> np.ndarray:
    """`packed + factor * rows.T @ rows`, which may overwrite `packed`."""
    return lapack.ssfrk(rows.shape[1], len(rows), factor, rows.T, 1, packed, overwrite_c=True)
