"""Turns a learner's novelty scores into an alarm that a new class has entered the stream."""

import bisect
import math

import numpy as np
from numpy.typing import ArrayLike

from glnpipe.support.errors import UserError

_POWER = 0.7  # p is uniform while nothing changes, and is then taken to have the density 0.7 p^-0.3


class Alarm:
    """A CUSUM test of whether novelty scores have risen. It sees only their ranks, so any score will do.

    Args:
        rest: After an alarm, so many samples are passed over.
        patience: While nothing changes, about so many samples or more lie between false alarms.

    >>> usual = np.random.default_rng(0).random(300)
    >>> Alarm(rest=100).watch([*usual[200:], *(2 + usual[:50])], usual[:200])
    [112]
    """

    def __init__(self, rest: int, patience: float = 1e6) -> None:
        if rest < 0 or patience <= 1:
            raise UserError(f"An alarm needs rest >= 0 and patience > 1, not {rest} and {patience}.")
        self._rest, self._threshold = rest, math.log(patience)
        self._evidence, self._resting = 0.0, 0

    def watch(self, scores: ArrayLike, usual: ArrayLike) -> list[int]:
        """The positions in `scores` at which the alarm is raised. Evidence carries over from call to call.

        Args:
            scores: The novelty of the stream's next samples, in order.
            usual: The novelty of earlier samples, by the same model, which must not have learned them.
        """
        earlier, raised = sorted(_as_scores(usual, "usual")), []
        for position, score in enumerate(_as_scores(scores, "scores")):
            bisect.insort(earlier, score)
            p = 1 - bisect.bisect_left(earlier, score) / len(earlier)  # the share that is as novel, or more
            if self._resting:
                self._resting -= 1
                continue
            self._evidence = max(self._evidence + math.log(_POWER * p ** (_POWER - 1)), 0)
            if self._evidence > self._threshold:
                raised.append(position)
                self._evidence, self._resting = 0.0, self._rest
        return raised


def are_scores(values: np.ndarray) -> bool:
    """Whether these are a row of numbers, none of them NaN."""
    return values.ndim == 1 and values.dtype.kind in "biuf" and not np.isnan(values).any()


def _as_scores(values: ArrayLike, name: str) -> list[float]:
    scores = np.asarray(values)
    if not are_scores(scores):
        raise UserError(f"`{name}` must hold a number for each sample, and no NaN. Pass `model.novelty(X)`.")
    return scores.tolist()
