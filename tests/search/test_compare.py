import os
import signal
from pathlib import Path

import pandas as pd
import pytest
from helpers import command, write
from toy import make_toy, start

import glnpipe
from glnpipe.support.errors import UserError

COMPARE = ["compare", "toy", "slda", "scenario=ci,cir2", "sweep.trials=3", "sweep.random_trials=2", "sweep.confirm=2"]


@pytest.fixture(autouse=True)
def toy(working_directory):
    make_toy()


def scores(root):
    table = pd.read_csv(f"{root}/comparison.csv")
    return table[~table.metric.str.contains("seconds")].reset_index(drop=True)


def test_cells_are_tuned_alike_and_meet_the_same_fresh_replicates_however_often_they_are_killed(no_figures):
    frame = glnpipe.compare(*COMPARE[1:], "sweep.workers=1", "output=calm")
    assert frame.groupby(["row", "column"]).seed.agg(list).tolist() == [[1000, 1001]] * 4
    orders = frame.groupby("seed").classes.agg(lambda orders: set(map(tuple, orders)))
    assert [len(each) for each in orders] == [1, 1]
    assert orders[1000] != orders[1001]
    trials = glnpipe.load_results("calm").query("split == 'validation'")
    assert trials.groupby(["learner.name", "scenario.name"]).size().tolist() == [3] * 4
    table = scores("calm").query("metric == 'final_accuracy'").set_index(["row", "column"]).sort_index()
    assert list(table["mean"]) == pytest.approx(list(frame.groupby(["row", "column"]).final_accuracy.mean()))

    arguments = [*COMPARE, "sweep.workers=2", "output=rough"]
    for moment in ("Trial 1 ", "Run "):
        with start(*arguments) as process:
            assert any(line.startswith(moment) for line in process.stdout)
            os.killpg(process.pid, signal.SIGKILL)
    command(*arguments)
    pd.testing.assert_frame_equal(scores("rough"), scores("calm"))


def test_a_table_file_tunes_rows_and_gives_a_cell_its_own_settings(no_figures):
    table = """
    title: Mine
    config: {sweep.trials: 2, sweep.confirm: 2, scenario.class_order: [9, 8, 7, 6, 5, 4, 3, 2, 1, 0]}
    rows:
      tuned: {tune: slda}
      plain: {learner: ncm}
    columns:
      CI: {scenario: ci}
      iid: {scenario: iid}
    cells:
      tuned: {iid: {learner.shrinkage: 0.5, learner.standardise: true}}
    """
    command("reproduce", write("mine.yaml", table), "output=out")
    table = scores("out").query("metric == 'final_accuracy'")
    assert list(zip(table.row, table.column, table.trials.fillna(0), table.replicates, strict=True)) == [
        ("tuned", "CI", 2, 2),
        ("tuned", "iid", 0, 2),
        ("plain", "CI", 0, 2),
        ("plain", "iid", 0, 2),
    ]
    frame = glnpipe.load_results("out")
    assert {classes[0] for classes in frame.classes} == {9}
    assert list(frame.query("`scenario.name` == 'iid'")["learner.shrinkage"].dropna()) == [0.5, 0.5]
    assert Path("out/tables/mine.tex").exists()


def test_a_setting_applies_to_the_cells_that_have_it_and_a_typo_is_refused(no_figures):
    line = ["compare", "toy", "random", "scenario=ci,iid", "sweep.confirm=1", "sweep.workers=1", "learner.skill=0.5"]
    line += ["learner.style=plain", "learner.twist=1", "scenario.increment=8"]
    frame = glnpipe.compare(*line[1:]).set_index(["row", "column"])
    assert frame["learner.skill"].dropna().to_dict() == {("toy", "ci"): 0.5, ("toy", "iid"): 0.5}
    assert frame["scenario.increment"].dropna().to_dict() == {("toy", "ci"): 8, ("random", "ci"): 8}
    with pytest.raises(UserError, match=r"Did you mean learner\.skill"):
        command(*line, "learner.skil=1", "output=typo")


def test_a_cell_whose_objective_is_undefined_is_named():
    with pytest.raises(UserError, match=r"No trial of toy completed.*prequential_accuracy is undefined"):
        command("compare", "toy", "sweep.trials=1", "sweep.workers=1", "sweep.objectives=[prequential_accuracy]")
