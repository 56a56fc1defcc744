"""Tests of the learner contract, which every learner here passes, and which users can run on their own."""

import copy
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from glnpipe.config.compose import Composer
from glnpipe.config.overrides import as_overrides
from glnpipe.learners.base import Learner, scores_novelty
from glnpipe.learners.saving import make_learner

_SAMPLES = 300


def check_learner(learner: Learner | Callable[[], Learner] | list[str], features: int = 12) -> None:
    """Raise an AssertionError that says how a learner breaks the contract, if it does.

    Args:
        learner: An untrained learner, which is copied; a function that makes one; or the overrides that choose one.
        features: The width of the synthetic samples.

    >>> from glnpipe.learners.baselines.simple import NearestMean
    >>> check_learner(NearestMean(unit_length=False))
    >>> check_learner(["learner=gln", "gating=halfspace"])
    """
    subject = make_learner(Composer()(as_overrides(learner))) if isinstance(learner, list) else learner

    def fresh() -> Learner:
        return copy.deepcopy(subject) if isinstance(subject, Learner) else subject()

    def run(x: np.ndarray, y: np.ndarray, cuts: tuple[int, ...] = (), peek: Callable | None = None) -> tuple:
        """A new learner's predictions while it learns, and of the test samples afterwards."""
        new, online = fresh(), []
        for start, stop in pairwise([0, *cuts, len(y)]):
            online += _learn(new, x[start:stop], y[start:stop])
            if peek and stop > _SAMPLES // 4:
                peek(new, 3 * test + 1, y[:stop])
        new.end_phase()
        return online, _predict(new, test, y)

    rng = np.random.default_rng(0)
    centres, heads = rng.normal(size=(4, features)), rng.integers(0, 2 + np.arange(_SAMPLES) * 3 // _SAMPLES)
    x, y = (centres[heads] + rng.normal(size=(_SAMPLES, features))).astype(np.float32), 24 - 7 * heads
    test, cuts = rng.normal(size=(200, features)).astype(np.float32), (1, 2, 10, 77, 154, 231)

    online, final = run(x, y)
    _require(run(x, y) == (online, final), "Two new learners must agree. Take all randomness from a seed.")
    if online:
        _require(online[0] == -1, "learn must predict -1 for the first sample, as no class is known yet.")
        for t in (5, 40, 130, 250):
            other_x, other_y = np.r_[x[: t + 1], 5 * x[:t:-1]], np.r_[y[:t], np.full(_SAMPLES - t, 99)]
            same = run(other_x, other_y)[0][: t + 1] == online[: t + 1]
            _require(same, "learn must predict each sample before it sees that sample's label, or any later sample.")
    _require(run(x, y, cuts) == (online, final), "Results must not depend on how the stream is cut into batches.")
    _require(run(x, y, cuts, _predict) == (online, final), "predict must change nothing that was learned.")
    if scores_novelty(trained := fresh()):
        same = run(x, y, cuts, lambda new, x, _: _novelty(new, x)) == (online, final)
        _require(same, "novelty must change nothing that was learned.")
        _learn(trained, x, y)
        trained.end_phase()
        alone, among_others = _novelty(trained, test)[:50], _novelty(trained, np.r_[test[:50], 5 * test[50:]])[:50]
        _require(np.allclose(alone, among_others, 1e-4, 1e-6), "novelty must score each sample on its own.")


def _learn(learner: Learner, x: np.ndarray, y: np.ndarray) -> list:
    given_x, given_y = x.copy(), y.copy()
    predicted = learner.learn(given_x, given_y)
    _require(np.array_equal(given_x, x) and np.array_equal(given_y, y), "learn must not change its arguments.")
    if predicted is None:
        return []
    _require(np.shape(predicted) == y.shape, "learn must return None, or one label for each sample.")
    return list(predicted)


def _predict(learner: Learner, x: np.ndarray, labels: np.ndarray) -> list:
    given = x.copy()
    predicted = learner.predict(given)
    _require(np.array_equal(given, x), "predict must not change its argument.")
    are_labels = np.shape(predicted) == (len(x),) and np.isin(predicted, labels).all()
    _require(are_labels, "predict must return one learned label for each sample. Labels need not be 0, 1, 2, ...")
    return list(predicted)


def _novelty(learner: Learner, x: np.ndarray) -> np.ndarray:
    given = x.copy()
    scores = learner.novelty(given)
    _require(np.array_equal(given, x), "novelty must not change its argument.")
    _require(np.shape(scores) == (len(x),) and np.isfinite(scores).all(), "novelty must return a number a sample.")
    return scores


def _require(holds: bool | np.bool, message: str) -> None:
    if not holds:
        raise AssertionError(message)
