"""Scores of how unlike the known classes a sample is. docs/novelty.md compares them with others."""

import numpy as np

from glnpipe.learners.statistics import Discriminant


def whitened(discriminant: Discriminant, x: np.ndarray) -> np.ndarray:
    """The samples as seen from the centre of the class means, in a space where distances are Mahalanobis's."""
    from scipy.linalg import solve_triangular

    scaled = ((x - discriminant.means.mean(0)) / discriminant.units).astype(np.float32)
    return solve_triangular(discriminant.factor, scaled.T, trans="T", overwrite_b=True, check_finite=False).T


def mahalanobis_angle(discriminant: Discriminant, x: np.ndarray) -> np.ndarray:
    """1 less the cosine between each sample and the nearest class mean, in whitened space.

    A single class is itself the centre and has no direction, so the distance from it takes the angle's place.
    """
    samples, means = whitened(discriminant, x).astype(float), whitened(discriminant, discriminant.means)
    distances = np.linalg.norm(samples, axis=1)
    if len(means) == 1:
        return distances
    return 1 - (samples @ means.T / np.maximum(np.outer(distances, np.linalg.norm(means, axis=1)), 1e-30)).max(1)


def doubt(logits: np.ndarray) -> np.ndarray:
    """The log-odds against each sample's likeliest class. They are 0 while there is no other class.

    >>> doubt(np.log([[0.5, 0.25, 0.25], [0.1, 0.8, 0.1]])).round(2).tolist()
    [0.0, -1.39]
    """
    if logits.shape[1] == 1:
        return np.zeros(len(logits))
    ordered = np.sort(logits.astype(float), axis=1)
    return np.logaddexp.reduce(ordered[:, :-1], axis=1) - ordered[:, -1]
