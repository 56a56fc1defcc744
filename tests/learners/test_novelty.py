import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from glnpipe import Alarm, GLNClassifier
from glnpipe.learners.baselines.simple import StreamingLDA
from glnpipe.support.errors import UserError


def blobs(classes, samples, seed):
    centres, rng = 2 * np.random.default_rng(0).normal(size=(6, 20)), np.random.default_rng(seed)
    y = rng.integers(classes, size=samples)
    return (centres[y] + rng.normal(size=(samples, 20))).astype(np.float32), y


def test_sldas_score_is_the_angle_in_whitened_space():
    (x, y), test = blobs(4, 400, 1), blobs(6, 50, 2)[0]
    learner = StreamingLDA(shrinkage=0.1)
    learner.learn(x, y)
    means = np.array([x[y == label].mean(0) for label in range(4)])
    covariance = np.cov((x - means[y]).T, bias=True)
    whiten = np.linalg.cholesky(np.linalg.inv(0.9 * covariance + 0.1 * covariance.diagonal().mean() * np.eye(20)))
    a, b = ((points - means.mean(0)) @ whiten for points in (test, means))
    cosines = a @ b.T / np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    assert learner.novelty(test) == pytest.approx(1 - cosines.max(1), abs=1e-4)


@pytest.mark.parametrize(("learner", "known"), [("gln", 1), ("gln", 4), ("gln_thesis", 4)])
def test_the_classifier_finds_unknown_classes_more_novel(learner, known):
    x, y = blobs(6, 300, 2)
    model = GLNClassifier(learner, layers=[8, 1]).fit(*blobs(known, 600, 1))
    assert roc_auc_score(y >= known, model.novelty(x)) > 0.9


def test_the_alarm_is_silent_unless_scores_rise():
    scores = np.random.default_rng(0).normal(size=50_000)
    for stream in (scores[500:], scores[500:] > 1, np.zeros(5000), scores[500:1000] - 3):
        assert Alarm(rest=0).watch(stream, usual=scores[:500]) == []


def test_the_alarm_carries_its_evidence_over_and_then_rests():
    usual, high = np.random.default_rng(0).random((2, 1000)) + np.array([[0], [5]])
    (first,) = Alarm(rest=1000).watch(high, usual)
    assert len(Alarm(rest=0).watch(high, usual)) > 1
    alarm = Alarm(rest=1000)
    assert alarm.watch(high[:3], usual) == []
    assert alarm.watch(high[3:], [*usual, *high[:3]]) == [first - 3]


@pytest.mark.parametrize("scores", [np.ones((5, 2)), [1, np.nan], ["high"], 1.0])
def test_the_alarm_refuses_what_is_not_a_score_for_each_sample(scores):
    for arguments in (scores, [0.0]), ([0.0], scores):
        with pytest.raises(UserError, match="a number for each sample"):
            Alarm(rest=0).watch(*arguments)
