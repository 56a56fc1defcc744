"""The examples of own code, as a user would run them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import blobs, command

import glnpipe
from glnpipe import GLNClassifier, UserError

EXAMPLES = Path(__file__).parent.parent / "examples" / "own_code"
OWN = ["gating=stumps", "learner.rule=hinge.rule", "learner._target_=measured.MeasuredGLN", "learner.holdout=0"]


@pytest.fixture(autouse=True)
def examples(working_directory, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.syspath_prepend(tmp_path)


def test_a_gating_a_rule_and_a_measurement_give_the_same_in_a_grid_as_alone(no_figures):
    command("run", "-m", *OWN, "gating.questions=2,4", "sweep.workers=2", "output=grid")
    in_grid = {r["config"]["gating"]["questions"]: r for r in map(read, Path("grid").glob("**/result.json"))}
    alone = glnpipe.run(*OWN, "gating.questions=4")
    assert alone.final_accuracy > 0.9
    assert alone.class_accuracy == in_grid[4]["class_accuracy"]
    assert alone.metrics == in_grid[4]["metrics"] != in_grid[2]["metrics"]
    assert len(alone.metrics["weight_norm"]) == len(alone.accuracy)
    assert glnpipe.run(*OWN, "gating.questions=4", "learner.rule=null").metrics != alone.metrics


def read(path):
    return json.loads(path.read_text())


def test_a_model_with_own_code_loads_only_when_allowed():
    x, y = blobs()
    gating = {"_target_": "stumps.Stumps", "questions": 2}
    kept = GLNClassifier(gating=gating, overrides=["learner.rule=hinge.rule"]).fit(x[:150], y[:150])
    kept.save("model.npz")
    with pytest.raises(UserError, match=r"stumps\.Stumps and hinge\.rule"):
        GLNClassifier.load("model.npz")
    loaded = GLNClassifier.load("model.npz", own_code=True)
    first, second = (model.partial_fit(x[150:], y[150:]).network_.logits(x) for model in (kept, loaded))
    np.testing.assert_array_equal(first, second)


def test_the_example_learner_keeps_the_contract():
    from mine import Neighbours

    glnpipe.check_learner(Neighbours(k=3))
