"""The temperature of logits, whose probabilities are `softmax(sharpness * logits)`."""

import numpy as np

from glnpipe.learners.state import Stateful

SHARPNESS = 2.0 ** np.arange(-10, 5.1, 0.125)  # the candidates


def brier(logits: np.ndarray, heads: np.ndarray, sharpness: np.ndarray, doubt: np.ndarray | float) -> np.ndarray:
    """The Brier loss [sharpness, samples], less a constant. It is bounded, so no single sample decides.

    A share `doubt` of the label goes to the closest rival, so that a few samples without a mistake give no certainty.
    """
    gaps, losses = logits.max(1, keepdims=True) - logits, []
    own = gaps[np.arange(len(heads)), heads]
    rival = np.where(np.arange(gaps.shape[1]) == heads[:, None], np.inf, gaps).min(1)
    for each in sharpness.tolist():
        odds = _odds(gaps, each)
        total, target = odds.sum(1, dtype=float), (1 - doubt) * np.exp(-each * own) + doubt * np.exp(-each * rival)
        losses.append(np.einsum("tc,tc->t", odds, odds) / total**2 - 2 * target / total)
    return np.array(losses)


def modest(sharpness: float, logits: np.ndarray, heads: np.ndarray) -> float:
    """At most `sharpness`, and such that the mean confidence does not exceed the accuracy, by Laplace's rule.

    Where few samples are wrong, the Brier loss hardly objects to certainty.
    """
    gaps = logits.max(1, keepdims=True) - logits
    accuracy = (np.sum(logits.argmax(1) == heads) + 1) / (len(heads) + 2)
    for each in SHARPNESS[sharpness >= SHARPNESS][::-1].tolist():
        confidence = 1 / _odds(gaps, each).sum(1)
        if confidence.mean() <= accuracy:
            break
    return each


def _odds(gaps: np.ndarray, sharpness: float) -> np.ndarray:
    """Of each class, against the likeliest."""
    return np.exp(np.clip(-sharpness * gaps, -30, 0))  # tiny numbers are slow


class Calibration(Stateful):
    """The sharpness with the least Brier loss on the samples so far, each predicted just before it was learned.

    The n-th counts n times, since the learner improves.
    """

    learned = "seen", "losses"
    _candidates = SHARPNESS[::4]

    def __init__(self) -> None:
        self.seen, self.losses = 0, np.zeros(len(self._candidates))

    def update(self, logits: np.ndarray, heads: np.ndarray, known: np.ndarray) -> None:
        """Score logits [samples, classes], of which each sample's first `known` count."""
        rows = np.flatnonzero((heads < known) & (known > 1))
        if len(rows):
            logits = np.where(np.arange(logits.shape[1]) < known[rows, None], logits[rows], -np.inf)
            numbers = self.seen + np.arange(1, len(rows) + 1)
            self.losses = self.losses + brier(logits, heads[rows], self._candidates, 0.25 / numbers) @ numbers
            self.seen += len(rows)

    @property
    def sharpness(self) -> float:
        return float(self._candidates[self.losses.argmin()]) if self.seen else 1.0
