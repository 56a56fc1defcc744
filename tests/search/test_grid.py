import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import cli, command, write
from toy import TOY, make_toy, start

import glnpipe
from glnpipe.support.errors import UserError
from glnpipe.support.files import bundled


@pytest.fixture(autouse=True)
def toy(working_directory, no_figures):
    make_toy()


def test_a_grid_picks_up_where_it_stopped():
    arguments = ["run", "-m", "learner=toy", "learner.nap=0.03", "seed=range(4)", "sweep.workers=1"]
    with start(*arguments) as process:
        assert any(line.startswith("Run 1 of 4") for line in process.stdout)
        process.kill()
    (first,) = Path("outputs").glob("*/runs/*/result.json")
    written = first.stat().st_mtime_ns
    assert command(*arguments).count(" of 4: ") == 3
    assert first.stat().st_mtime_ns == written
    assert sorted(glnpipe.load_results("outputs").seed) == [0, 1, 2, 3]


def test_a_grid_tries_a_failed_run_again():
    write("cheap.py", TOY.replace('self.fault == "raise"', 'self.fault == "raise" and not os.path.exists("mended")'))
    arguments = ["run", "-m", "learner=toy", "learner.fault=raise,none"]
    with pytest.raises(UserError, match="1 of 2 runs did not complete"):
        command(*arguments)
    write("mended", "")
    assert command(*arguments).count(" of 2: ") == 1


def counts(each):
    return "class,T1\n" + "".join(f"{label},{each}\n" for label in range(10))


@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        ("counts.csv", counts(1), "the file counts.csv of scenario.counts changed"),
        ("reach.py", "REACH = 3", "the code of cheap.Toy changed"),
    ],
    ids=["file", "imported module"],
)
def test_stale_runs_are_computed_again_and_kept_out_of_the_tables(file, text, reason):
    write("cheap.py", "from reach import REACH\n" + TOY.replace("63 *", "REACH *"))
    first = {"counts.csv": counts(50), "reach.py": "REACH = 63"}
    for name in first:
        write(name, first[name])
    arguments = ["run", "-m", "learner=toy", "scenario=custom", "scenario.counts=counts.csv", "output=out"]
    command(*arguments)
    write(file, text)
    assert reason in command(*arguments)
    assert list(glnpipe.load_results("out").final_accuracy < 0.8) == [True]
    assert len(pd.read_csv("out/summary.csv")) == 1
    assert len(glnpipe.load_results("out", superseded=True)) == 2
    write(file, first[file])
    assert "Run 1" not in command(*arguments)
    assert list(glnpipe.load_results("out").final_accuracy > 0.9) == [True]


def test_a_change_to_glnpipe_counts_only_where_it_can_change_a_number(tmp_path):
    for name in ("glnpipe", "conf", "sweeps"):
        shutil.copytree(bundled("conf").parent / name, f"copy/{name}")

    def repeated(file, addition):
        with Path("copy/glnpipe", file).open("a") as source:
            source.write(addition)
        return cli("run", "-m", "learner=toy", PYTHONPATH=str(tmp_path / "copy"))

    command("run", "-m", "learner=toy")
    assert "Run 1" not in repeated("report/terminal.py", "print('another view')")
    assert "the code of glnpipe changed" in repeated("results/metrics.py", "def accuracy(a): return [0.5] * len(a)")


def test_workers_change_no_result():
    frames = [glnpipe.grid("learner=gln,gln_thesis", f"sweep.workers={n}", f"output={n}") for n in (1, 2)]
    assert list(frames[0].class_accuracy) == list(frames[1].class_accuracy)


def test_results_of_former_code_are_set_aside_though_the_grid_no_longer_asks_for_them():
    glnpipe.grid("learner=toy", "seed=0", "output=out")
    write("cheap.py", TOY.replace("63 *", "7 *"))
    glnpipe.grid("learner=toy", "seed=1", "output=out")
    assert list(glnpipe.load_results("out").seed) == [1]


def test_a_learner_may_print_and_start_processes():
    busy = """print("a word")
        import multiprocessing
        for method in ("fork", "forkserver"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                assert pool.map(abs, [-1]) == [1]"""
    write("cheap.py", TOY.replace("time.sleep(self.nap)", busy))
    assert "a word" in cli("run", "-m", "learner=toy", "scenario=iid")
