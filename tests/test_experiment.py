import json
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import FEW_CELLS, write

import glnpipe
from glnpipe.results.metrics import METRICS, Metric

COUNTER = """
import json, os
import numpy as np
from glnpipe import Learner

class Counter(Learner):
    '''Knows the first class from its 100th sample on, and no other.'''
    seen = 0

    def learn(self, x, y):
        self.seen += len(y)

    def predict(self, x):
        return np.full(len(x), int(self.seen < 100))

    def metrics(self):
        on_disk = len(json.load(open("out/progress.json"))["accuracy"])
        return {"seen": np.int64(self.seen), "on disk": on_disk, "undefined": np.nan} | ({"late": 1} if on_disk else {})
"""


def counter(*overrides):
    write("counter.py", COUNTER)
    data = np.zeros((300, 1)), np.repeat([0, 1, 2], 100), np.zeros((3, 1)), np.arange(3)
    stream = "scenario=ci", "scenario.initial_classes=1", "output=out"
    return glnpipe.run("learner=counter.Counter", *stream, *overrides, data=data)


def test_a_learners_measurements_and_the_progress_reach_the_disk_phase_by_phase():
    counter()
    expected = {"seen": [100, 200, 300], "on disk": [0, 1, 2], "undefined": [None] * 3, "late": [None, 1, 1]}
    assert json.loads(Path("out/result.json").read_text())["metrics"] == expected
    assert not Path("out/progress.json").exists()


def test_a_long_stream_prints_every_phase_and_writes_its_progress_less_often(capsys, monkeypatch):
    written = []
    monkeypatch.setattr("glnpipe.search.runs.Recorder.update", lambda *given: written.append(len(given[-1].accuracy)))
    monkeypatch.setattr("glnpipe.experiment.time", SimpleNamespace(monotonic=lambda: 0, perf_counter=time.perf_counter))
    stream = "scenario=cir_sampled scenario.total_phases=120 scenario.phase_size=10 scenario.return_probability=1"
    phases = len(glnpipe.run("learner=ncm", *stream.split()).accuracy)
    assert written == [0, 1, phases]
    rows = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line.strip()[:1].isdigit()]
    assert rows == [str(phase) for phase in range(1, phases + 1)]


def test_anytime_accuracy_is_the_mean_over_scorings_of_the_classes_seen():
    result = counter("score_every=60")
    assert result.interim_accuracy == pytest.approx([0, 1 / 2, 1 / 2, 1 / 3, 1 / 3])
    assert result.anytime_accuracy == pytest.approx(1 / 3)


def test_a_stream_that_ends_before_its_first_scoring_says_so(capsys):
    assert counter("score_every=301").anytime_accuracy is None
    assert "exceeds all 300 samples" in capsys.readouterr().err


def test_scoring_in_between_changes_nothing():
    assert glnpipe.run("score_every=77", FEW_CELLS).class_accuracy == glnpipe.run(FEW_CELLS).class_accuracy


def test_a_new_metric_is_one_line(monkeypatch):
    monkeypatch.setitem(METRICS, "worst", Metric("Worst", lambda run: min(run.accuracy)))
    assert counter().worst == glnpipe.load_results("out").worst[0] == pytest.approx(1 / 3)


def test_a_result_records_the_commit():
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "start"], check=True)
    assert counter().commits["project"] == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
