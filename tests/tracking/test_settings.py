import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import write
from tracking.made_up import result

from glnpipe.config.schema import Wandb
from glnpipe.tracking.runs import Tracker
from glnpipe.tracking.settings import resolved


def python(code):
    subprocess.run([sys.executable, "-c", START + code], check=True)


START = """
import sys
from pathlib import Path
from glnpipe.config.schema import Wandb
from glnpipe.results.record import Result
from glnpipe.tracking.runs import Tracker

def log(root, *directories):
    tracker = Tracker(Wandb(), Path(root))
    for directory in map(Path, directories):
        tracker.finish(directory)
    tracker.settle()
    tracker.close()
"""


@pytest.mark.parametrize(
    ("variable", "ours", "expected"),
    [
        ("dryrun", "auto", "offline"),
        ("Offline", "auto", "offline"),
        ("run", "auto", "online"),
        ("", "auto", "auto"),
        ("disabled", "online", "online"),
        ("online", "disabled", "disabled"),
    ],
)
def test_our_mode_holds_and_else_wandbs(monkeypatch, variable, ours, expected):
    monkeypatch.setenv("WANDB_MODE", variable)
    assert resolved(Wandb(mode=ours)).mode == expected


def test_the_project_is_ours_or_the_variables_or_the_files(monkeypatch):
    assert resolved(Wandb()).project == "glnpipe"
    write("wandb/settings", "[default]\nproject = filed\nentity = lab\n")
    assert (resolved(Wandb()).project, resolved(Wandb()).entity) == ("filed", "lab")
    monkeypatch.setenv("WANDB_PROJECT", "variable")
    assert (resolved(Wandb()).project, resolved(Wandb(project="ours")).project) == ("variable", "ours")


def test_dryrun_uploads_nothing(server, monkeypatch, capsys):
    monkeypatch.setenv("WANDB_MODE", "dryrun")
    result().write(Path("out"))
    tracker = Tracker(Wandb(), Path("out"))
    tracker.finish(Path("out"))
    tracker.close()
    assert len(list(Path("out/wandb").glob("offline-run-*"))) == 1
    assert server.received == []
    assert "lacks" not in capsys.readouterr().err


def test_after_wandb_disabled_nothing_is_imported_or_written(server):
    subprocess.run([sys.executable, "-m", "wandb", "disabled"], check=True, capture_output=True)
    result().write(Path("out"))
    python("log('out', 'out'); assert 'wandb' not in sys.modules")
    assert (server.received, os.listdir("out")) == ([], ["result.json"])  # noqa: PTH208


OWN_RUN = """
import wandb
private = wandb.Settings(x_disable_stats=True, x_disable_meta=True, x_disable_machine_info=True, silent=True)
with wandb.init(name="own", settings=private) as own:
    own.log({"loss": 2})
    log("out", "out")
    assert wandb.run is own
    own.log({"loss": 1})
wandb.setup(wandb.Settings(mode="disabled"))
log("other", "other")
"""


def test_inside_a_users_own_run(server, monkeypatch):
    for name, value in {"PROJECT": "theirs", "TAGS": "lab", "RUN_ID": "own", "DOCKER": ""}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    result("ours").write(Path("out"))
    result("disabled").write(Path("other"))
    python(OWN_RUN)
    ours = server.named("ours")
    assert (len(server.runs), server.named("own").curve("loss")) == (2, [2, 1])
    assert (ours.curve("phase"), ours.about["project"], ours.about["tags"]) == (
        [1, 2, 3],
        "theirs",
        ["complete", "lab"],
    )


def test_under_wandb_agent_one_single_run_is_the_agents_and_a_grids_runs_are_their_own(server, monkeypatch):
    monkeypatch.setenv("WANDB_RUN_ID", "agents")
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep")
    for seed, directory in enumerate(["grid/runs/a", "grid/runs/b", "first", "second"]):
        result(directory, seed).write(Path(directory))
    python("log('grid', 'grid/runs/a', 'grid/runs/b'); log('first', 'first'); log('second', 'second')")
    assert [run.curve("phase") for run in server.runs.values()] == [[1, 2, 3]] * 4
    assert server.named("first").id == "agents"
