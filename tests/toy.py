"""A quick learner and a sweep over it, for tests of searches."""

import json
import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from helpers import GLNPIPE, write

from glnpipe.results.storage import Manifest, open_study

# A learner that costs nothing, and misbehaves on request.
TOY = """
import os, time
import numpy as np
from glnpipe import Learner

class Toy(Learner):
    def __init__(self, skill, fault, nap, style='plain', twist=0):
        self.skill, self.fault, self.nap, self.x, self.y = skill, fault, nap, [], []

    def learn(self, x, y):
        time.sleep(self.nap)
        if self.fault == "raise":
            raise RuntimeError("as asked")
        if self.fault == "die":
            os.kill(os.getpid(), 9)
        if self.fault == "die once" and not os.path.exists("died"):
            open("died", "w").close()
            os.kill(os.getpid(), 9)
        self.x, self.y = [*self.x, *x], [*self.y, *y]

    def predict(self, x):
        seen = np.array(self.x)[:, : 1 + int(63 * self.skill)]
        return np.array(self.y)[(x[:, : seen.shape[1]] @ seen.T - (seen**2).sum(1) / 2).argmax(1)]
"""
SWEEP = """
config: {learner: toy, sweep.trials: 14, sweep.confirm: 1, sweep.prune: 0.5}
space:
  learner.skill: interval(0, 1)
  learner.style: [plain, odd]
  learner.twist: {values: "range(20, 60)", when: {learner.style: odd}}
"""


def make_toy():
    write("cheap.py", TOY)
    write("conf/learner/toy.yaml", "{name: toy, _target_: cheap.Toy, skill: 1, fault: none, nap: 0, style: plain}")
    write("sweeps/toy.yaml", SWEEP)


def agreed(root, total):
    """trials.csv, once the study and the result files are found to say the same."""
    root = Path(root)
    table, trials = pd.read_csv(root / "trials.csv"), open_study(root, Manifest.read(root)).trials
    results = [json.loads(path.read_text()) for path in sorted(root.glob("trials/*/result.json"))]
    assert (
        list(table.number) == [trial.number for trial in trials] == [r["trial"] for r in results] == list(range(total))
    )
    for row, trial, result in zip(table.itertuples(), trials, results, strict=True):
        assert (
            row.state
            == trial.state.name
            == {"complete": "COMPLETE", "pruned": "PRUNED", "failed": "FAIL"}[result["state"]]
        )
        assert result["split"] == "validation"
        if row.state == "COMPLETE":
            assert trial.values[0] == round(result["final_accuracy"], 12) == pytest.approx(row.value)
    return table


def start(*arguments, **environment):
    return subprocess.Popen(
        [*GLNPIPE, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        env=os.environ | environment,
    )
