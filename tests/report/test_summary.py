import shutil
from pathlib import Path

import pandas as pd
import pytest
from report import made

from glnpipe.report import build_report
from glnpipe.results.layout import write_order
from glnpipe.results.record import SUPERSEDED
from glnpipe.support.errors import UserError

STORED = Path(__file__).parent.parent / "stored" / "format1"


pytestmark = pytest.mark.usefixtures("no_figures")


def summary(*results, order=None):
    for number, result in enumerate(results):
        result.write(Path("out/runs") / f"{number:02}")
    if order:
        write_order(Path("out/runs"), [f"{number:02}" for number in order])
    build_report(Path("out"))
    return pd.read_csv("out/summary.csv", dtype=str, keep_default_na=False)


@pytest.mark.parametrize("split", ["test", "validation"])
def test_a_grid_shows_every_row_in_its_own_order(split):
    order = [(7 * number) % 40 for number in range(40)]
    runs = [made.result(number / 50, options={"size": number}, split=split) for number in range(40)]
    assert list(summary(*runs, order=order)["learner.size"]) == list(map(str, order))


def test_seeds_share_a_row_and_count_once():
    table = summary(made.result(0.5, seed=0), made.result(0.7, seed=1), made.result(0.7, seed=1))
    assert list(table.Seeds) == ["2"]
    assert list(table.Final) == ["60.0 ± 14.1"]


@pytest.mark.parametrize(
    "other",
    [
        {"sources": {"the code of glnpipe": "b"}},
        {"sources": {"the code of glnpipe": "b"}, "options": {"size": 2}},
        {"sources": {}},
    ],
)
def test_other_sources_get_a_row_and_a_version_of_their_own(other):
    table = summary(made.result(seed=0, options={"size": 1}), made.result(seed=1, **{"options": {"size": 1}} | other))
    assert list(table.Seeds) == ["1", "1"]
    assert table.version.is_unique


def test_sources_that_the_settings_explain_need_no_version():
    runs = [made.result(learner=name, sources={f"the code of {name}": name}) for name in ("gln", "slda")]
    for size, run in enumerate(runs):
        run.config["encoder"] = {"name": "none", "image_size": size}
        run.sources["the features of digits under encoder=none"] = str(size)
    assert "version" not in summary(*runs)


def test_close_values_are_told_apart():
    table = summary(*(made.result(options={"lr": lr}) for lr in (0.100012345, 0.100021, 2 / 3)))
    assert sorted(table["learner.lr"]) == ["0.10001", "0.10002", "0.6667"]


def test_a_learners_own_measurements_are_columns_and_no_percentages():
    table = summary(made.result(0.5, metrics={"cells": [1, 2, 1234], "bwt": [0, 0, 0.25]}))
    assert (table.cells[0], table["metrics.bwt"][0], table.BWT[0]) == ("1234", "0.25", "-20.8")


def test_superseded_and_damaged_results_are_left_out(capsys):
    summary(*(made.result(options={"size": size}) for size in range(4)))
    Path("out/runs/01", SUPERSEDED).write_text("The code changed.")
    Path("out/runs/02/result.json").write_text('{"format": 1, "conf')
    assert list(summary()["learner.size"]) == ["0", "3"]
    assert "02/result.json is damaged" in capsys.readouterr().err
    assert "runs/02/result.json is damaged" in Path("out/report.html").read_text()


def test_several_directories_make_one_report_beside_them():
    for number, name in enumerate(["outputs/a", "outputs/b", "elsewhere/c"]):
        made.result(options={"size": number}).write(Path(name))
    assert build_report(Path("outputs/a"), Path("outputs/b")).page.samefile("outputs/report/report.html")
    assert list(pd.read_csv("outputs/report/summary.csv")["learner.size"]) == [0, 1]
    assert build_report(Path("outputs/a"), Path("elsewhere/c")).page == Path("report/report.html")
    assert [path.name for path in Path("outputs/a").iterdir()] == ["result.json"]


def test_a_directory_without_results_is_refused_and_left_alone():
    Path("empty").mkdir()
    with pytest.raises(UserError, match="no results under empty"):
        build_report(Path("empty"))
    assert list(Path("empty").iterdir()) == []


@pytest.mark.parametrize("name", ["grid", "sweep"])
def test_results_of_the_first_format_keep_their_scores(name):
    shutil.copytree(STORED / name, name)
    build_report(Path(name))
    old, new = (pd.read_csv(root / name / "summary.csv", dtype=str) for root in (STORED, Path()))
    scores = ["Split", "Seeds", "Final", "Average", "BWT", "Forgetting"]
    assert sorted(new[scores].to_numpy().tolist()) == sorted(old[scores].to_numpy().tolist())
    if name == "sweep":
        assert Path("sweep/trials.csv").read_text() == (STORED / "sweep/trials.csv").read_text()
