"""Measures how far logits can be trusted. Their probabilities are `softmax(sharpness * logits)`."""

from typing import NamedTuple

import numpy as np

from glnpipe.learners.base import grown, occurrence
from glnpipe.learners.state import Stateful

_SHARPNESS = 2.0 ** np.arange(-10, 5.1, 0.125)  # the candidates
_TRUST = [0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1]
_HOLD_EVERY = 5
_CAUTION = 3.0  # the cost of full trust, in weights of one sample of the scarcest class


def _brier(logits: np.ndarray, heads: np.ndarray, sharpness: np.ndarray, doubt: np.ndarray | float) -> np.ndarray:
    """The Brier loss [sharpness, samples], less a constant. It is bounded, so no single sample decides.

    A share `doubt` of the label goes to the closest rival, so that a few samples without a mistake give no certainty.
    """
    gaps, losses = logits.max(1, keepdims=True) - logits, []
    own = gaps[np.arange(len(heads)), heads]
    rival = np.where(own > 0, 0, np.partition(gaps, 1, axis=1)[:, 1])
    for each in sharpness.tolist():
        odds = np.exp(np.maximum(-each * gaps, -30))  # tiny numbers are slow
        total, target = odds.sum(1, dtype=float), (1 - doubt) * np.exp(-each * own) + doubt * np.exp(-each * rival)
        losses.append(np.einsum("tc,tc->t", odds, odds) / total**2 - 2 * target / total)
    return np.array(losses)


class Calibration(Stateful):
    """The sharpness with the least Brier loss on the samples so far, each predicted just before it was learned.

    The n-th counts n times, since the learner improves.
    """

    learned = "seen", "losses"
    _candidates = _SHARPNESS[::4]

    def __init__(self) -> None:
        self.seen, self.losses = 0, np.zeros(len(self._candidates))

    def update(self, logits: np.ndarray, heads: np.ndarray, known: np.ndarray) -> None:
        """Score logits [samples, classes], of which each sample's first `known` count."""
        rows = np.flatnonzero((heads < known) & (known > 1))
        if len(rows):
            logits = np.where(np.arange(logits.shape[1]) < known[rows, None], logits[rows], -np.inf)
            numbers = self.seen + np.arange(1, len(rows) + 1)
            self.losses = self.losses + _brier(logits, heads[rows], self._candidates, 0.25 / numbers) @ numbers
            self.seen += len(rows)

    @property
    def sharpness(self) -> float:
        return float(self._candidates[self.losses.argmin()]) if self.seen else 1.0


class Verdict(NamedTuple):
    """What held samples say of a network."""

    trust: float  # its share of the logits, beside the base prediction's
    sharpness: float

    def mix(self, base: np.ndarray, network: np.ndarray) -> np.ndarray:
        return (1 - self.trust) * base + self.trust * network


class Holdout(Stateful):
    """Samples to judge a network by, which it must not learn: every fifth of a class, up to its share of `size`."""

    learned = "counts", "x", "heads"

    def __init__(self, features: int, size: int) -> None:
        self._size = size
        self.counts, self.heads = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self.x = np.zeros((0, features), np.float32)

    def take(self, x: np.ndarray, heads: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Keep some of the next samples, and return which. They share with the `known` classes."""
        self.counts = grown(self.counts, known[-1])
        nth = occurrence(heads, self.counts)
        self.counts = self.counts + np.bincount(heads, minlength=len(self.counts))
        held = (nth % _HOLD_EVERY == 0) & (nth // _HOLD_EVERY <= np.ceil(self._size / np.maximum(known, 2)))
        if held.any():
            self.x, self.heads = np.r_[self.x, x[held]], np.r_[self.heads, heads[held]]
        return held

    def judge(self, base: np.ndarray, network: np.ndarray) -> Verdict:
        """The most trust in the `network` logits of `x` that their loss bears out, with all classes counting alike.

        The mix must beat `base` alone, and be within a standard error of the best mix. Trust has a cost, which is
        large while some class has few held samples, since harm to that class could go unseen.
        """
        if not len(base) or base.shape[1] == 1:
            return Verdict(0.0, 1.0)
        counts = np.bincount(self.heads, minlength=base.shape[1])
        weights = 1 / counts[self.heads] / np.count_nonzero(counts)
        sharpness, losses = zip(*(self._fit(Verdict(t, 1).mix(base, network), weights) for t in _TRUST), strict=True)
        costs = np.array(losses) + np.array(_TRUST)[:, None] * _CAUTION / (len(counts) * max(counts.min(), 0.5))
        excess = costs - costs[(costs @ weights).argmin()]
        mean = excess @ weights
        error = np.linalg.norm((excess - mean[:, None]) * weights, axis=1)
        chosen = max(np.flatnonzero((mean < mean[0]) & (mean <= error)), default=0)
        return Verdict(float(_TRUST[chosen]), sharpness[chosen])

    def _fit(self, logits: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The best sharpness, sought coarsely and then finely, and each sample's loss with it."""
        doubt = 0.5 / len(logits)
        near = 8 * (_brier(logits, self.heads, _SHARPNESS[::8], doubt) @ weights).argmin()
        candidates = _SHARPNESS[max(near - 5, 0) : near + 6]
        losses = _brier(logits, self.heads, candidates, doubt)
        best = (losses @ weights).argmin()
        return float(candidates[best]), losses[best]
