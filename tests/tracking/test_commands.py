"""The commands themselves, with real runs, against the stand-in server."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from helpers import command, write
from toy import make_toy, start

from glnpipe.results.record import read_all
from glnpipe.results.storage import Manifest

# It ends a second phase only once it is told to.
WAITING = """
import os, time
from cheap import Toy

class Waiting(Toy):
    phases = 0

    def end_phase(self):
        self.phases += 1
        while self.phases == 2 and not os.path.exists("go"):
            time.sleep(0.02)
"""


def assert_each_result_is_there_once(server, root):
    results = read_all(Path(root))[0].values()
    current = [run for run in server.runs.values() if run.summary["state"] != "superseded"]
    logged = [(run.about["displayName"], run.summary["state"], run.curve("accuracy")) for run in current if run.rows]
    assert sorted(logged) == sorted((result.name, result.state, result.accuracy) for result in results)


def test_a_sweep_is_seen_live_and_survives_a_kill_and_an_extension(server, no_figures):
    make_toy()
    write("waiting.py", WAITING)
    sweep = ["sweep", "toy", "learner._target_=waiting.Waiting", "sweep.workers=1", "output=out"]
    with start(*sweep, "sweep.trials=3") as killed:
        try:
            server.wait_for(lambda: any(run.rows for run in list(server.runs.values())))
            assert not list(Path("out").rglob("result.json"))
        finally:
            os.killpg(killed.pid, signal.SIGKILL)
    write("go", "")
    for trials in (3, 6):
        assert "lacks" not in command(*sweep, f"sweep.trials={trials}")
        assert_each_result_is_there_once(server, "out")
        (summary,) = [run.summary for run in server.runs.values() if run.about["jobType"] == "search"]
        winner = Manifest.read(Path("out")).winner
        assert (summary["trials"], summary["winner"]) == (trials, winner.trial)
        assert [summary["test/final_accuracy"]] == winner.test["final_accuracy"]


def test_a_comparison_made_with_wandb_disabled_is_synced_with_its_rows_and_columns(server, no_figures):
    make_toy()
    settings = ["scenario=ci,cir2", "sweep.trials=2", "sweep.confirm=2", "sweep.workers=1", "output=out"]
    command("compare", "toy", "ncm", *settings, "wandb.mode=disabled")
    assert not server.received
    command("sync", "out")
    assert_each_result_is_there_once(server, "out")
    scored = [run for run in server.runs.values() if run.config.get("split") == "test"]
    cells = [cell for run in scored for cell in run.config["glnpipe"]["tables"].values()]
    assert len(cells) == 8
    assert len({(cell["row"], cell["column"]) for cell in cells}) == len({cell["line"] for cell in cells}) == 4


def test_a_script_that_runs_a_grid_on_files_sends_no_directory(server, tmp_path):
    rows = "a,label\n" + "".join(f"{i % 3 + i / 70},{['cat', 'a.b/c*', '猫'][i % 3]}\n" for i in range(90))
    folder = tmp_path / "o'hara"
    paths = ",".join(f'"{write(folder / name, rows)}"' for name in ("a.csv", "b.csv"))
    script = write(tmp_path / "script.py", "from glnpipe.cli import main\nif __name__ == '__main__':\n    main()")
    arguments = ["run", "-m", "learner=ncm", "dataset=table", f"dataset.path={paths}", "sweep.workers=1"]
    subprocess.run([sys.executable, script, *arguments], check=True, capture_output=True)
    assert sorted(run.config["dataset"]["path"] for run in server.runs.values()) == ["a.csv", "b.csv"]
    assert [secret for secret in (tmp_path.name, "hara", sys.prefix) if secret in "".join(server.received)] == []
