import subprocess
import sys
from pathlib import Path

import pytest
from report import made

from glnpipe.report import build_report, terminal
from glnpipe.results.layout import read_index, write_index, write_order
from glnpipe.results.record import PROGRESS


@pytest.fixture
def printed(capsys, no_figures):
    def report(root, tables=None):
        terminal.print_report(build_report(Path(root)), tables)
        return capsys.readouterr().out

    return report


def test_a_runs_table_grows_by_one_row_for_each_phase(capsys):
    run, seen = made.result(0.8649, classes=2, phases=2), []
    for phases in (1, 2):
        terminal.print_phases(made.stopped(run, "running", phases), start=phases - 1)
        seen.append([line.split() for line in capsys.readouterr().out.splitlines()])
    assert seen[0][-2:] == [["Phase", "Samples", "Mean", "BWT", "0", "1"], ["1", "10", "93.2", "93.2"]]
    assert seen[1] == [["2", "20", "86.5", "-6.8", "86.5", "86.5"]]


def test_a_running_search_says_how_far_it_is_and_what_leads(printed):
    text = printed(made.search("out", [0.5, "pruned", 0.7, "failed"], total=10))
    assert "4 of 10 trials finished: 2 complete, 1 pruned, 1 failed." in text
    assert "Trial 2 is the best so far, with final_accuracy 70.0% on validation." in text
    assert "\n  glnpipe run dataset=digits gating=sampled learner.lr=" in text


def test_a_finished_search_gives_its_verdict_and_warns_of_an_edge(printed):
    text = printed(made.search("out", [0.5, 0.5, 0.5, 0.9], tested=[0.8, 0.9]))
    assert "Best trials" in text
    assert "Trial 3, final_accuracy: 85.0 ± 7.1 on test over 2 fresh seeds, 90.0 on validation (gap -5.0)" in text
    assert "Trial 3 lies at an edge of the space (gating.hyperplanes=2)" in text
    assert text.endswith("Report: out/report.html\n")


def test_a_running_grid_lists_what_is_not_complete(printed):
    made.result(0.5).write(Path("out/runs/a"))
    made.stopped(made.result(seed=1), "running", 2).write(Path("out/runs/b"), PROGRESS)
    made.result(seed=2).failed("it diverged").write(Path("out/runs/c"))
    write_order(Path("out/runs"), list("abcde"))
    text = printed("out")
    assert ["gln", "test", "1", "50.0"] in [line.split()[:4] for line in text.splitlines()]
    assert "seed 1: unfinished after phase 2 of 3\ngln ci, seed 2: failed: it diverged\nNot yet begun: 2 runs" in text


def test_a_comparison_prints_its_table_and_one_line_for_a_winner_at_an_edge(printed):
    root = made.table("out", {"gln": {"ci": [0.9, 0.8, 0.7]}, "slda": {"ci": [0.1, 0.1, 0.1]}})
    made.table("out", {"gln": {"ci": [0.3]}}, name="other", compared=False)
    made.search("out/searches/a", [0.5, 0.5, 0.5, 0.9])
    layout = read_index(root)["comparison"]
    write_index(root, {"comparison": layout.model_copy(update={"searches": {"gln": {"ci": "searches/a"}}})})
    text = printed(root, ["comparison"])
    assert "*80.0 ± 10.0" in text
    assert "gln, ci: Trial 3 lies at an edge" in text
    assert "Best trials" not in text
    assert "Other" not in text
    assert "Other" in printed(root)


def test_printing_a_run_loads_nothing_heavy():
    code = "import sys, glnpipe.report.terminal, glnpipe.report.figures; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"matplotlib", "optuna", "pandas", "plotly", "jinja2", "scipy", "numba"}.isdisjoint(modules)
