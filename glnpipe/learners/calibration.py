"""Turns logits into probabilities that mean what they say."""

import numpy as np

from glnpipe.learners.kernels import kernel
from glnpipe.learners.state import Stateful

_SHARPNESS = 2.0 ** np.arange(-6, 6.1, 0.5)  # the candidates, rising
_MAX_LOSS = 15.0  # so that no single sample decides


@kernel
def _add_losses(logits: np.ndarray, heads: np.ndarray, known: np.ndarray, seen: int, losses: np.ndarray) -> int:
    for t, head in enumerate(heads):
        if known[t] < 2 or head >= known[t]:
            continue
        seen += 1
        gaps = logits[t, : known[t]].max() - logits[t, : known[t]]
        rival = np.partition(gaps, 1)[1] if gaps[head] == 0 else 0.0
        totals = np.zeros(len(_SHARPNESS))
        for gap in gaps:
            term = np.exp(-_SHARPNESS[0] * gap), np.exp(-_SHARPNESS[1] * gap)
            for k in range(len(_SHARPNESS)):  # two places on, the sharpness has doubled and the term is squared
                if term[0] < 1e-9:
                    break
                totals[k] += term[0]
                term = term[1], term[0] ** 2
        for k, sharpness in enumerate(_SHARPNESS):
            loss = np.log(totals[k]) + sharpness * gaps[head]
            losses[k] += seen * min(loss, _MAX_LOSS) + min(sharpness * rival, _MAX_LOSS) / 2
    return seen


class Calibration(Stateful):
    """Temperature scaling, online: the probabilities are `softmax(sharpness * logits)`.

    The sharpness is the one with the least log loss on the samples so far, each predicted just before it was learned.
    The n-th counts n times, as the learner has improved. Each also counts half a time with its closest rival as its
    label, so that a short run without a mistake does not lead to certainty.
    """

    learned = "seen", "losses"

    def __init__(self) -> None:
        self.seen, self.losses = 0, np.zeros(len(_SHARPNESS))

    def update(self, logits: np.ndarray, heads: np.ndarray, known: np.ndarray) -> None:
        """Score logits [samples, classes], of which each sample's first `known` count."""
        self.seen = _add_losses(np.ascontiguousarray(logits), heads, known, self.seen, self.losses)

    @property
    def sharpness(self) -> float:
        return float(_SHARPNESS[self.losses.argmin()]) if np.ptp(self.losses) else 1.0
