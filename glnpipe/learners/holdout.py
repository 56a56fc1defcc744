"""Samples that no cell learns, and what they say of how far the cells can be trusted."""

import math
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from glnpipe.learners.base import grown
from glnpipe.learners.calibration import SHARPNESS, brier, modest
from glnpipe.learners.state import Stateful

_TRUST = 0.05, 0.1, 0.15, 0.22, 0.3, 0.4, 0.55, 0.75, 1.0  # the steps
_SOLVED_GAIN = 16  # averaging shrinks the solved cells' correction, so full trust multiplies it by this
_HOLD_EVERY = 5
_FEW_ROWS = 128  # so many distinct rows of whole numbers, as categories give, come again by chance
_LEARNED = -1  # the place of a sample that is not held
_CAUTION = 3.0  # the cost of full trust, in weights of one sample of the scarcest class


class Verdict(NamedTuple):
    """What held samples say of the two kinds of cells."""

    trust: float  # in the network: its share of the logits, beside the base prediction's
    sharpness: float
    solved_trust: float = 0.0

    def mix(self, base: np.ndarray, network: np.ndarray, solved: np.ndarray | float = 0.0) -> np.ndarray:
        return (1 - self.trust) * base + self.trust * network + self.solved_trust * _SOLVED_GAIN * solved


class _Fit(NamedTuple):
    """The held samples' logits, their best sharpness, and each sample's loss with it."""

    logits: np.ndarray
    sharpness: float
    losses: np.ndarray


class Holdout(Stateful):
    """Samples to judge cells by, which they must not learn: every fifth of a class, up to its share of `size`.

    A stream may repeat its samples. A repeat is held if its first copy was, and learned if that was.
    """

    learned = "seen", "counts", "x", "heads", "copies", "digests", "places"

    def __init__(self, features: int, size: int) -> None:
        self._size, self.seen, self.counts = size, 0, np.zeros(0, np.int64)
        self.x, self.heads = np.zeros((0, features), np.float32), np.zeros(0, np.int64)
        self.copies = np.zeros(0, np.int64)  # how often each has come
        self.digests = np.zeros(0, np.uint64)  # of the rows that came before their class had its share
        self.places = np.zeros(0, np.int64)  # of those rows in `x`, or _LEARNED

    def take(self, x: np.ndarray, heads: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Keep some of the next samples, and return which are held. They share with the `known` classes."""
        if not self._size:
            return np.zeros(len(x), bool)
        self.counts, places = grown(self.counts, known[-1]).copy(), np.full(len(x), _LEARNED)
        digests = [xxh3_64_intdigest(row.tobytes(), seed=head) for row, head in zip(x, heads.tolist(), strict=True)]
        again = np.isin(self.digests, np.array(digests, np.uint64))
        earlier = dict(zip(self.digests[again].tolist(), self.places[again].tolist(), strict=True))
        added: list[int] = []  # the rows whose digests are to be kept
        for t, (head, digest) in enumerate(zip(heads, digests, strict=True)):
            distinct = len(self.digests) + len(added)
            by_chance = distinct <= min(_FEW_ROWS, (self.seen + t) / 2) and not (x[t] % 1).any()
            if digest in earlier and not by_chance:
                places[t] = earlier[digest]
            elif self.counts[head] < _HOLD_EVERY * math.ceil(self._size / max(known[t], 2)):
                self.counts[head] += 1
                if self.counts[head] % _HOLD_EVERY == 0:
                    places[t] = np.sum(self.counts // _HOLD_EVERY) - 1
                if digest not in earlier:
                    earlier[digest] = places[t]
                    added.append(t)
        if added:
            self.digests = np.r_[self.digests, np.array(digests, np.uint64)[added]]
            self.places = np.r_[self.places, places[added]]
        held, self.seen = places != _LEARNED, self.seen + len(x)
        if held.any():
            numbers, rows = np.unique(places, return_index=True)
            new = rows[numbers >= len(self.x)]
            self.x, self.heads = np.r_[self.x, x[new]], np.r_[self.heads, heads[new]]
            self.copies = grown(self.copies, len(self.x)) + np.bincount(places[held], minlength=len(self.x))
        return held

    def judge(self, base: np.ndarray, network: np.ndarray, solved: np.ndarray | float = 0.0) -> Verdict:
        """The trust that the logits of `x` bear out: first in the `solved` correction, then in the `network`."""
        if not len(base) or base.shape[1] == 1:
            return Verdict(0.0, 1.0)
        counts = np.bincount(self.heads, minlength=base.shape[1])
        weights = 1 / counts[self.heads] / np.count_nonzero(counts)
        cost = _CAUTION / (len(counts) * max(float(counts.min()), 0.5))
        solved_trust, fit = 0.0, self._fit(base, weights)
        if np.any(solved):
            solved_trust, fit = self._climb(fit, _SOLVED_GAIN * solved, weights, cost)
        trust, fit = self._climb(fit, network - base, weights, cost)
        return Verdict(trust, modest(fit.sharpness, fit.logits, self.heads), solved_trust)

    def _climb(self, plain: _Fit, change: np.ndarray | float, weights: np.ndarray, cost: float) -> tuple[float, _Fit]:
        """The trust in a `change` of the `plain` logits, and the fit with it.

        Trust rises while the loss falls, with all classes counting alike, and while the gain so far exceeds its
        standard error plus a cost. The cost is large if some class has few held samples: harm to it could go unseen.
        """
        best, best_gain = (0.0, plain), 0.0
        for trust in _TRUST:
            fit = self._fit(plain.logits + trust * change, weights)
            gains = plain.losses - fit.losses
            gain = gains @ weights
            error = np.linalg.norm((gains - gain) * weights)
            if gain <= max(best_gain, error + trust * cost):
                break
            best, best_gain = (trust, fit), gain
        return best

    def _fit(self, logits: np.ndarray, weights: np.ndarray) -> _Fit:
        """The best sharpness is sought coarsely, and then finely."""
        doubt = 0.5 / len(logits)
        near = 8 * (brier(logits, self.heads, SHARPNESS[::8], doubt) @ weights).argmin()
        candidates = SHARPNESS[max(near - 5, 0) : near + 6]
        losses = brier(logits, self.heads, candidates, doubt)
        best = (losses @ weights).argmin()
        return _Fit(logits, float(candidates[best]), losses[best])
