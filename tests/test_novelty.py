import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import write
from sklearn.metrics import roc_auc_score

import glnpipe
from glnpipe.results import metrics
from glnpipe.tracking.records import history

ORACLE = """
import numpy as np
from glnpipe import Learner

class Oracle(Learner):
    '''The first feature gives the class away, and the second is noise below 1.'''
    def __init__(self):
        self.known, self.batches = [], 0

    def learn(self, x, y):
        self.known = np.union1d(self.known, x[:, 0])
        self.batches += 1

    def metrics(self):
        return {'batches': self.batches}

    def predict(self, x):
        return np.zeros(len(x), int)

    def novelty(self, x):
        return x[:, 1] + ~np.isin(x[:, 0], self.known)

class Blind(Oracle):
    def novelty(self, x):
        return np.zeros(len(x))

class Faulty(Oracle):
    def novelty(self, x):
        return x
"""


def oracle(*overrides, learner="Oracle"):
    write("oracle.py", ORACLE)
    y = np.repeat(np.arange(4), 630)
    x = np.c_[y, np.random.default_rng(0).random(len(y))]
    options = f"learner=oracle.{learner}", "novelty=true", "dataset.keep=[0]"
    return glnpipe.run(*options, *overrides, data=(x, y, x[::9], y[::9]))


def test_each_arrival_raises_one_alarm_before_its_label_is_learned():
    result = oracle("scenario=ci", "label_lag=200", "output=out")
    assert result.arrivals[2:] == [1260, 1890]
    delays = np.subtract(result.alarms, [1260, 1890]) + 1
    assert ((delays > 5) & (delays < 30)).all()
    assert result.auroc == [1, 1, None]
    stored = json.loads(Path("out/result.json").read_text())
    assert [stored[name] for name in ("novelty_auroc", "detection_delay", "false_alarms")] == [1, delays.mean(), 0]
    assert [row.get("novelty_auroc") for row in history(result)] == [1, 1, None]


def test_a_blind_score_is_at_chance_and_waits_for_the_label():
    result = oracle("scenario=ci", learner="Blind")
    assert (result.novelty_auroc, result.detection_delay, result.false_alarms) == (0.5, 100, 0)


def test_an_iid_stream_has_no_arrival_and_no_alarm():
    result = oracle("scenario=iid")
    assert (result.novelty_auroc, result.detection_delay, result.false_alarms) == (None, None, 0)


def test_a_stream_too_short_to_watch_still_has_its_auroc(capsys):
    result = oracle("scenario=ci", "label_lag=2000")
    assert (result.novelty_auroc, result.detection_delay, result.false_alarms) == (1, None, None)
    assert "There is no alarm" in capsys.readouterr().err


def test_delay_and_false_alarms_by_their_definitions():
    run = SimpleNamespace(label_lag=100, arrivals=[0, 150, 1000, 1040, 2000], alarms=[220, 999, 1009, 2150, 2200])
    assert metrics.detection_delay(run) == (10 + 100) / 2
    assert metrics.false_alarms(run) == 2  # at 999 and 2200


def test_auroc_is_scikit_learns():
    scores, is_positive = np.random.default_rng(0).integers([[5], [2]], size=(2, 100))
    assert metrics.auroc(scores, is_positive == 1) == pytest.approx(roc_auc_score(is_positive, scores))


@pytest.mark.parametrize("learner", ["gln", "gln_thesis", "slda"])
def test_watching_changes_no_accuracy(learner):
    small = ["model=small"] if learner == "gln_thesis" else []
    on, off = (glnpipe.run(f"learner={learner}", *small, f"novelty={novelty}") for novelty in (True, False))
    assert (on.class_accuracy, on.predicted_right) == (off.class_accuracy, off.predicted_right)
    assert on.novelty_auroc > 0.6
    assert off.novelty_auroc is off.detection_delay is off.false_alarms is None


def test_the_scored_learner_gets_the_same_batches():
    on, off = (oracle("scenario=ci", f"novelty={novelty}") for novelty in (True, False))
    assert on.metrics["batches"] == off.metrics["batches"] == [1, 2, 3]


def test_mistakes_are_named():
    with pytest.raises(glnpipe.UserError, match="ncm does not score novelty"):
        glnpipe.run("learner=ncm", "novelty=true")
    with pytest.raises(glnpipe.UserError, match="a number a sample"):
        oracle(learner="Faulty")
    with pytest.raises(glnpipe.UserError, match="only if `novelty` is set"):
        glnpipe.sweep("learner=slda", "learner.shrinkage=0.1,0.2", "sweep.objectives=[novelty_auroc]")


def test_a_comparison_tunes_for_the_delay_and_shows_it_in_samples():
    budget = "sweep.trials=2", "sweep.confirm=2", "sweep.workers=1", "sweep.objectives=[detection_delay]"
    glnpipe.compare("slda", "scenario=ci", "novelty=true", "output=out", *budget)
    frame = pd.read_csv("out/comparison.csv", index_col="metric")
    assert {"novelty_auroc", "false_alarms"} < set(frame.index)
    shown = Path("out/tables/comparison.md").read_text().partition("| slda | ")[2].partition(" ±")[0]
    assert float(shown) == pytest.approx(frame["mean"]["detection_delay"], abs=0.5)
