"""What the first release wrote opens whole. Its saved classifiers are tested with the estimator."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import command

import glnpipe
from glnpipe.results.record import Result
from glnpipe.results.study import Search
from glnpipe.support.errors import UserError

STORED = Path(__file__).parents[1] / "stored" / "format1"
SWEEP = ["sweep", "quickstart", "sweep.trials=7", "sweep.confirm=2", "output=old/sweep"]


@pytest.fixture(autouse=True)
def old(working_directory):
    shutil.copytree(STORED, "old")


def test_every_value_of_every_result_is_read():
    paths = list(Path("old").rglob("result.json"))
    assert len(paths) == len(glnpipe.load_results("old")) == 13
    for path in paths:
        assert json.loads(path.read_text()).items() <= Result.read(path.parent).model_dump().items()


def test_the_study_has_its_trials_and_winner():
    search = Search.read(Path("old/sweep"))
    assert [trial.value for trial in search.trials] == pytest.approx(
        list(pd.read_csv(STORED / "sweep/trials.csv").value)
    )
    assert search.winner.trial == search.ranked[0].number == 3


def test_the_sweep_goes_on_only_when_told_to():
    with pytest.raises(UserError, match=r"an earlier version of glnpipe.*learner\.base: 0\.3 ->"):
        command(*SWEEP)
    command(*SWEEP, "sweep.allow_changes=true")
    trials = pd.read_csv("old/sweep/trials.csv")
    assert list(trials.state) == ["COMPLETE"] * 7
    assert list(trials.value[:6]) == list(pd.read_csv(STORED / "sweep/trials.csv").value)


def test_the_grid_is_computed_again_beside_the_old_results():
    stored = glnpipe.load_results("old/grid").query("`learner.name` == 'slda'")
    output = command("run", "-m", "learner=slda", "scenario=ci,cir2", "output=old/grid")
    assert "Setting aside 4 earlier results in old/grid/runs, since an earlier version" in output
    assert not set(stored.directory) & set(glnpipe.load_results("old/grid").directory)
    assert len(glnpipe.load_results("old/grid", superseded=True)) == 6


@pytest.mark.parametrize("name", ["run", "grid/runs/digits-none-ci-slda-6e05c3ce803e"])
def test_a_stored_result_is_repeated(name):
    assert glnpipe.run(f"old/{name}/result.json").accuracy == pytest.approx(
        Result.read(Path("old", name)).accuracy, abs=0.01
    )


def test_the_stored_winner_is_repeated():
    result = glnpipe.run("old/sweep/best.yaml", "split=validation")
    assert result.accuracy == pytest.approx(Result.read(Path("old/sweep/trials/0003")).accuracy, abs=0.01)
