from pathlib import Path

import pandas as pd
import pytest
from report import made

from glnpipe.report import build_report
from glnpipe.report.formats import Table
from glnpipe.results.layout import read_index, write_index
from glnpipe.results.record import SUPERSEDED

FINALS = {
    "gln": {"ci": [0.90, 0.92, 0.94], "cir2": [0.50, 0.52, 0.54]},
    "slda": {"ci": [0.89, 0.93, 0.91], "cir2": [0.80, 0.81, 0.85]},
    "ncm": {"ci": [0.70, 0.71, 0.75], "cir2": [0.60, 0.63, 0.63]},
}


pytestmark = pytest.mark.usefixtures("no_figures")


def lines(name):
    return Path(f"out/tables/{name}.md").read_text().splitlines()


def test_comparison_csv_has_the_statistics_of_each_cell_and_metric():
    root = made.table("out", FINALS, more=lambda row, seed: {"metrics": {"cells": [0, 0, 10 + seed]}})
    made.search("out/searches/gln-ci", [0.5, "failed", 0.6])
    layout = read_index(root)["comparison"]
    write_index(root, {"comparison": layout.model_copy(update={"searches": {"gln": {"ci": "searches/gln-ci"}}})})
    frame = pd.read_csv(build_report(root).comparison)
    assert " ".join(frame) == "row column metric mean deviation low high replicates p_value trials state_bytes"
    assert set(frame.metric) == {"final_accuracy", "average_accuracy", "bwt", "forgetting", "cells", "seconds"}
    frame = frame.set_index(["row", "column", "metric"])
    best = frame.loc["gln", "ci", "final_accuracy"]
    reach = 4.302653 * 0.02 / 3**0.5  # Student's t for 2 degrees of freedom
    assert list(best.fillna(-1)) == pytest.approx([0.92, 0.02, 0.92 - reach, 0.92 + reach, 3, -1, 3, 2000])
    # With 2 degrees of freedom, p = 1 - t / sqrt(2 + t^2). Here t^2 is 0.75 and 1200, and Holm doubles the smaller p.
    assert frame.p_value["slda", "ci", "final_accuracy"] == pytest.approx(1 - (0.75 / 2.75) ** 0.5)
    assert frame.p_value["ncm", "ci", "final_accuracy"] == pytest.approx(2 * (1 - (1200 / 1202) ** 0.5))
    assert list(frame.loc["ncm", "ci", "cells"].fillna(-1)[["mean", "p_value", "trials"]]) == [11, -1, 0]
    assert frame["mean"]["ncm", "ci", "seconds"] == 1.5  # without the encoding


def test_bold_marks_the_best_and_what_cannot_be_told_from_it():
    build_report(made.table("out", FINALS))
    assert lines("comparison")[2:5] == [
        "| gln | **92.0 ± 2.0** | 52.0 ± 2.0 | 2 kB | 1.5 s |",
        "| slda | **91.0 ± 2.0** | **82.0 ± 2.6** | 2 kB | 1.5 s |",
        "| ncm | 72.0 ± 2.6 | 62.0 ± 1.7 | 2 kB | 1.5 s |",
    ]
    assert r"| ci | slda | **91.0 ± 2.0** | \[86.0, 96.0] | 0.478 |  | 2 kB | 1.5 s |" in lines("comparison-statistics")
    assert r"gln & \textbf{92.0 $\pm$ 2.0} & 52.0 $\pm$ 2.0" in Path("out/tables/comparison.tex").read_text()


def test_any_metric_can_be_tabulated_and_less_forgetting_is_better():
    finals = {row: {"": columns["cir2"]} for row, columns in FINALS.items()}
    own = {"metrics": {"cells": [0, 0, 7]}}
    build_report(made.table("out", finals, metrics=["forgetting", "cells"], more=lambda *_: own))
    assert lines("comparison")[0] == "|  | Forgetting (%) | cells | Memory | Time |"
    assert [line for line in lines("comparison") if "**" in line] == ["| slda | **7.5 ± 1.1** | 7 ± 0 | 2 kB | 1.5 s |"]


def test_a_metric_that_no_run_has_is_named():
    build_report(made.table("out", FINALS, metrics=["final_acuracy"]))
    assert "No run has a value for final_acuracy." in lines("comparison")


def test_missing_replicates_are_marked_and_the_rest_stay_paired():
    finals = {"a": {"": [0.9, 0.6, 0.8]}, "b": {"": [None, 0.59, 0.78]}, "c": {"": [0.1, None, None]}, "d": {"": []}}
    frame = pd.read_csv(build_report(made.table("out", finals)).comparison).query("metric == 'final_accuracy'")
    assert list(frame.replicates) == [3, 2, 1]
    assert list(frame.p_value.fillna(-1)) == pytest.approx([-1, 0.20483, -1], abs=1e-5)  # t = 3 with 1 degree
    assert [line.split(" | ")[1] for line in lines("comparison")[3:6]] == [
        "**68.5 ± 13.4 (2 of 3)**",
        "10.0 (1 of 3)",
        "",
    ]
    assert "runs are missing in 3 of 4 cells" in lines("comparison")[-1]


def test_one_replicate_is_neither_bold_nor_tested():
    build_report(made.table("out", {"a": {"ci": [0.9]}, "b": {"ci": [0.1]}}))
    text = Path("out/tables/comparison.md").read_text()
    assert "**" not in text
    assert "too few for a deviation or a test" in text


def test_several_comparisons_each_get_a_csv():
    made.table("out", {"a": {"": [0.9, 0.8]}}, name="first")
    build_report(made.table("out", {"b": {"": [0.5, 0.6]}}, name="second"))
    assert set(pd.read_csv("out/tables/second-comparison.csv").row) == {"b"}
    assert set(pd.read_csv("out/comparison.csv").table) == {"first", "second"}


def test_a_table_stays_whole_when_its_results_are_superseded():
    root = made.table("out", {"a": {"ci": [0.5, 0.7]}}, name="mine", compared=False)
    (root / "runs/mine-0-ci-0" / SUPERSEDED).write_text("The code changed.")
    build_report(root)
    assert lines("mine")[2] == "| a | 60.0 ± 14.1 |"


def test_tables_outlast_their_results():
    root = made.table("out", {"a": {"ci": [0.5, 0.7]}})
    build_report(root)
    written = {path: path.read_text() for path in root.rglob("*.csv")}
    for path in list(root.rglob("result.json")):
        path.unlink()
    build_report(root)
    assert len(written) == 4
    assert {path: path.read_text() for path in written} == written


def test_a_table_of_the_thesis_is_held_against_its_published_figures():
    finals = {"lr=0.05": {"": [0.41, 0.43]}}
    build_report(made.table("out", finals, name="4.2", compared=False, more=lambda *_: {"phases": 9, "classes": 10}))
    assert lines("4.2")[3].startswith("| lr=0.05 (thesis) | 89.2 | 73.1 |")
    difference = pd.read_csv("out/tables/4.2-difference.csv")
    assert (difference.T1[0], difference.T9[0]) == (-18.2, 1.3)  # 71.0 - 89.2 and 42.0 - 40.7
    assert "The thesis used cifar10, and these runs digits" in lines("4.2-difference")[-1]
    assert pd.read_csv("out/tables.csv").T9[0] == 42.0


def test_a_long_stream_shows_some_phases_and_the_last():
    build_report(made.table("out", {"a": {"": [0.5]}}, name="long", compared=False, more=lambda *_: {"phases": 101}))
    table = pd.read_csv("out/tables/long.csv")
    assert list(table.columns[1:]) == [*(f"T{phase}" for phase in range(6, 101, 6)), "T101", "BWT"]
    assert table.T101[0] == 50.0
    assert pd.read_csv("out/tables.csv").shape == (1, 104)


def test_users_text_stays_text():
    table = Table("t", ["name", "value"], [["=1+1", "-3.5 ± 0.1"], ["a|b <i>", "-x"], ["+1+1", "+1.5"]])
    assert table.csv() == "name,value\n'=1+1,-3.5 ± 0.1\na|b <i>,'-x\n'+1+1,+1.5\n"
    assert r"| a\|b \<i> |" in table.markdown()


def test_a_papers_table_says_where_no_test_was_possible():
    build_report(made.table("out", {"fecam": {"ci": [0.97, 0.97]}, "knn": {"ci": [0.966, 0.966]}}))
    assert "same amount in every replicate" in Path("out/tables.tex").read_text().partition("statistics")[0]
