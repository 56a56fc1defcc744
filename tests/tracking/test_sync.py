import shutil
from collections import Counter
from pathlib import Path

import pytest
import yaml
from filelock import FileLock
from helpers import write
from tracking.conftest import Run
from tracking.made_up import result, stored

from glnpipe import UserError
from glnpipe.config.schema import Wandb
from glnpipe.results.record import Result, read_all
from glnpipe.results.storage import Manifest
from glnpipe.support.files import digest
from glnpipe.tracking.sync import sync


def test_results_of_the_first_version_are_logged_once_each(server):
    root = stored()
    sync(root, Wandb())
    kinds = Counter((run.about["jobType"], run.about.get("groupName")) for run in server.runs.values())
    study = "quickstart-ab5e0df6"
    expected = {("trial", study): 6, ("confirmation", study): 2, ("search", study): 1}
    assert kinds == expected | {("run", "grid"): 4, ("run", None): 1}
    summary = server.named(f"winner of {study}").summary
    assert (summary["winner"], summary["replicates"]) == (3, 2)
    assert summary["test/final_accuracy"] == pytest.approx(0.943347, abs=1e-6)

    asked = len(server.received)
    moved = root.rename("moved")
    sync(moved / "grid", Wandb())
    assert len(server.received) == asked

    for receipt in moved.rename(root).rglob(".wandb.json"):
        receipt.unlink()
    manifest = Manifest.read(root / "sweep")
    manifest.winner.test["final_accuracy"] = [0.5, 0.6, 0.7]
    manifest.write(root / "sweep")
    sync(root, Wandb())
    assert len(server.runs) == 14
    assert server.named(f"winner of {study}").summary["test/final_accuracy"] == pytest.approx(0.6)
    for made in read_all(root)[0].values():
        assert server.named(made.name).curve("accuracy") == made.accuracy


def test_runs_that_the_first_version_logged_are_completed_and_not_repeated(server):
    root = stored()
    single, trial = Result.read(root / "run"), Result.read(root / "sweep/trials/0000")
    kept = {key: {"value": value} for key, value in (single.config | {"_wandb": {}}).items()}
    write(root / "run/wandb/run-20270101_120000-drawn/files/config.yaml", yaml.safe_dump(kept))
    earlier = {"drawn": single, digest("quickstart-ab5e0df6 trial 0"): trial}
    for run_id, made in earlier.items():
        rows = [{"_step": t, "phase": t + 1, "accuracy": made.accuracy[t]} for t in range(4)]
        server.runs[run_id] = Run(run_id, {"project": "glnpipe", "config": "{}"}, rows)
    sync(root, Wandb())
    assert len(server.runs) == 14
    for run_id, made in earlier.items():
        assert server.runs[run_id].curve("accuracy") == made.accuracy


def test_running_runs_are_left_alone_and_damaged_ones_named(server):
    for name in ("done", "runs/busy", "trials/0000/seed-0"):
        result(name).write(Path("out", name))
    write("out/damaged/result.json", "{")
    locks = FileLock("out/runs/busy/.lock"), FileLock("out/trials/0000/.lock")
    with locks[0], locks[1], pytest.raises(UserError, match=r"lacks 1 record .*damaged"):
        sync(Path("out"), Wandb())
    assert [run.about["displayName"] for run in server.runs.values()] == ["done"]


def test_sync_needs_results_and_a_mode_that_uploads():
    with pytest.raises(UserError, match="no result under"):
        sync(Path("nowhere"), Wandb())
    with pytest.raises(UserError, match=r"set to disabled.*wandb\.mode=online"):
        sync(stored(), Wandb())


def test_a_result_made_again_after_its_run_was_deleted_gets_another_id(server):
    for _ in range(2):
        server.deleted += server.runs
        server.runs.clear()
        shutil.rmtree("out", ignore_errors=True)
        result().write(Path("out"))
        sync(Path("out"), Wandb())
        assert [run.curve("phase") for run in server.runs.values()] == [[1, 2, 3]]
