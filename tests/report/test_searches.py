from pathlib import Path

import pandas as pd
import pytest
from report import made

from glnpipe.report import build_report
from glnpipe.report.page.axes import of_numbers
from glnpipe.results.storage import Manifest


def test_trials_are_ranked_by_their_objective_after_the_test_scores():
    build_report(made.search("out", [0.5, 0.9, "pruned", 0.7], tested=[0.1, 0.2]))
    summary = pd.read_csv("out/summary.csv", dtype=str)
    assert list(summary.Split) == ["test", "validation", "validation", "validation"]
    assert list(summary.Final) == ["15.0 ± 7.1", "90.0", "70.0", "50.0"]
    trials = pd.read_csv("out/trials.csv")
    assert list(trials.state) == ["COMPLETE", "COMPLETE", "PRUNED", "COMPLETE"]
    assert list(trials.value.fillna(-1)) == [0.5, 0.9, -1, 0.7]


@pytest.mark.parametrize(("added", "total"), [([0.95], 3), ([0.95], 9), ([0.1], 9)])
def test_an_extended_search_does_not_lead_with_its_former_winner(added, total):
    root = made.search("out", [0.5, 0.9], tested=[0.812, 0.834])
    build_report(root)
    assert "82.3 ± 1.6" in Path("out/report.html").read_text()
    made.add_trials(root, added)
    Manifest.read(root).model_copy(update={"trials": total}).write(root)
    build_report(root)
    assert "82.3 ± 1.6" not in Path("out/report.html").read_text()
    assert set(pd.read_csv("out/summary.csv").Split) == {"validation"}


@pytest.mark.parametrize("harm", ["deleted", "emptied", "cut short", "overwritten"])
def test_a_search_without_its_journal_keeps_its_trials_csv(harm, capsys):
    root = made.search("out", [0.5, 0.9, 0.7])
    build_report(root)
    before, journal = Path("out/trials.csv").read_text(), Path("out/study.journal")
    lines = journal.read_text().splitlines(keepends=True)
    journal.unlink()
    if harm != "deleted":
        journal.write_text({"emptied": "", "cut short": "".join(lines[:-1]), "overwritten": "no\nJSON\n"}[harm])
    Path("out/summary.csv").unlink()
    build_report(root)
    assert Path("out/trials.csv").read_text() == before
    assert len(pd.read_csv("out/summary.csv")) == 3
    assert "Restore it" in capsys.readouterr().err
    assert "Restore it" in Path("out/report.html").read_text()
    assert journal.exists() == (harm != "deleted")


def test_searches_at_any_depth_each_get_their_trials_csv():
    made.search("out/scenario=ci", [0.5, 0.9])
    made.search("out/deeper/scenario=cir2", [0.4], scenario="cir2")
    build_report(Path("out"))
    assert list(pd.read_csv("out/scenario=ci/trials.csv").value) == [0.5, 0.9]
    assert list(pd.read_csv("out/deeper/scenario=cir2/trials.csv").value) == [0.4]


@pytest.mark.parametrize(
    ("low", "high", "kind", "ticks"),
    [
        (1, 2, {"whole": True}, "1 2"),
        (4, 32, {"whole": True}, "10 20 30"),
        (2, 12, {"whole": True}, "2 4 6 8 10 12"),
        (1, 64, {"whole": True, "log": True}, "1 2 5 10 20 50"),
        (0.99, 0.999, {}, "0.99 0.992 0.994 0.996 0.998"),
        (-0.3, 0.1, {}, "-0.3 -0.2 -0.1 0 0.1"),
        (1e-8, 100, {"log": True}, "1e-08 1e-06 0.0001 0.01 1 100"),
    ],
)
def test_ticks_are_round_and_those_of_integers_are_integers(low, high, kind, ticks):
    axis = of_numbers("x", [low, None, high], low, high, **kind)
    assert [text for _, text in axis["ticks"]] == ticks.split()
    assert axis["places"] == [0, None, 1]
