"""Live runs, against the stand-in server. Each tracker starts a process, so a test checks several things in turn."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tracking.made_up import result, running

from glnpipe.config.schema import Wandb
from glnpipe.results.record import SUPERSEDED
from glnpipe.tracking import link
from glnpipe.tracking.runs import Tracker
from glnpipe.tracking.sync import sync

ROOT = Path("out")


def finish(tracker, directory, made):
    made.write(directory)
    tracker.finish(directory)


def leet(*arguments):
    command = [sys.executable, "-m", "wandb", "leet", *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_phases_arrive_while_several_runs_last(server, capsys):
    tracker = pickle.loads(pickle.dumps(Tracker(Wandb(), ROOT)))
    first, second = result("first", metrics={"cells": [3, None, 5]}), result("second", seed=1)
    tracker.update(ROOT / "a", running(first, 0))
    tracker.update(ROOT / "b", running(second, 1))
    server.wait_for(lambda: len(server.runs) == 2)
    pickle.loads(pickle.dumps(tracker)).close()  # a job's copy has no runs of its own yet
    tracker.update(ROOT / "a", running(first, 2))
    server.wait_for(lambda: len(server.named("first").rows) == 2)
    run = server.named("first")
    assert (run.exit_code, run.summary["state"]) == (None, "running")

    finish(tracker, ROOT / "a", first)
    tracker.close()
    assert run.curve("phase") == [1, 2, 3]
    assert run.curve("accuracy") == pytest.approx([1, 0.625, 0.5])
    assert run.curve("bwt") == [-0.5, -0.5]
    assert run.curve("class_accuracy/cat") == [1, 0.5, 0.25]
    assert run.curve("metrics/cells") == [3, 5]
    assert (run.exit_code, run.summary["state"], run.summary["final_accuracy"]) == (0, "complete", 0.5)
    assert run.table("class_by_phase")["data"][:3] == [[1, "cat", 1, 4], [2, "cat", 0.5, 0], [2, "dog", 0.75, 5]]
    assert run.table("confusion")["data"][:2] == [["cat", "cat", 1], ["cat", "dog", 3]]
    assert (server.named("second").exit_code, server.named("second").summary["state"]) == (1, "interrupted")
    assert "lacks" not in capsys.readouterr().err


def test_a_run_that_is_tried_again_has_each_phase_once(server):
    tracker, made = Tracker(Wandb(), ROOT), result("again")
    tracker.update(ROOT / "a", running(made, 2))
    server.wait_for(lambda: server.runs and len(server.named("again").rows) == 2)
    run = server.named("again")
    tracker.update(ROOT / "a", running(made, 0))
    finish(tracker, ROOT / "a", running(made, 0).failed("Its worker was killed"))
    server.wait_for(lambda: run.exit_code == 1)
    assert run.summary["error"] == "Its worker was killed"

    tracker.update(ROOT / "a", running(made, 1))
    finish(tracker, ROOT / "a", made)
    tracker.close()
    assert list(server.runs.values()) == [run]
    assert run.curve("phase") == [1, 2, 3]
    assert (run.exit_code, run.summary.get("error"), run.about["tags"]) == (0, None, ["complete"])


KILLED = """
import sys
from pathlib import Path
from glnpipe.config.schema import Wandb
from glnpipe.results.record import Result
from glnpipe.tracking.runs import Tracker
tracker = Tracker(Wandb(), Path("out"))
for name in "ab":
    tracker.update(Path("out", name), Result.read(Path("out", name), "so_far.json"))
sys.stdin.read()
"""


def test_a_killed_commands_runs_are_completed_by_the_next(server, capsys):
    resumed, unlogged = result("resumed"), result("unlogged", seed=1)
    running(resumed, 2).write(ROOT / "a", "so_far.json")
    running(unlogged, 1).write(ROOT / "b", "so_far.json")
    with subprocess.Popen([sys.executable, "-c", KILLED], stdin=subprocess.PIPE) as command:
        server.wait_for(lambda: sum(len(run.rows) for run in list(server.runs.values())) == 3)
        command.kill()
    unlogged.write(ROOT / "b")
    result("made with W&B disabled", seed=2).write(ROOT / "c")

    tracker = Tracker(Wandb(), ROOT)
    tracker.update(ROOT / "a", running(resumed, 0))
    finish(tracker, ROOT / "a", resumed)
    tracker.settle()
    tracker.close()
    assert [run.curve("phase") for run in server.runs.values()] == [[1, 2, 3]] * 2
    assert {run.summary["state"] for run in server.runs.values()} == {"complete"}
    assert "W&B lacks 1 record" in capsys.readouterr().err


def test_results_that_were_replaced_are_marked(server):
    for name in "abc":
        result(name).write(ROOT / name)
    sync(ROOT, Wandb())
    before = dict(server.runs)
    result("a, with other scores", cat=0.0).write(ROOT / "a")
    result("b, with other settings", seed=1).write(ROOT / "b")
    (ROOT / "c" / SUPERSEDED).touch()
    shutil.copytree(ROOT / "c", ROOT / "never logged", ignore=shutil.ignore_patterns(".wandb*"))
    sync(ROOT, Wandb())
    for run in before.values():
        assert (run.summary["state"], run.about["tags"]) == ("superseded", ["superseded"])
        assert (run.summary["final_accuracy"], run.config["seed"]) == (0.5, 0)
    assert server.named("a, with other scores").curve("class_accuracy/cat") == [1, 0.5, 0]
    assert [run.curve("phase") for run in server.runs.values()] == [[1, 2, 3]] * 5


def test_rate_limits_and_server_errors_delay_records_and_lose_none(server, capsys):
    kinds = ["RunResumeStatus", "upsertBucket", "wandb-history", "PUT /upload"]
    to_refuse = {kind: [429, 500] for kind in kinds}

    def refuse(request):
        return next((statuses.pop() for kind, statuses in to_refuse.items() if kind in request and statuses), None)

    server.refuse = refuse
    tracker = Tracker(Wandb(), ROOT)
    for seed in range(3):
        finish(tracker, ROOT / str(seed), result(seed=seed))
    tracker.close()
    assert not any(to_refuse.values())
    assert [(run.curve("phase"), run.exit_code) for run in server.runs.values()] == [([1, 2, 3], 0)] * 3
    assert "lacks" not in capsys.readouterr().err


def test_refused_records_are_counted_and_sync_logs_them(server, capsys):
    def refuse(request):
        name = next((run.about["displayName"] for run in list(server.runs.values()) if run.id in request), None)
        lost = {"rows": "wandb-history", "table": "PUT /upload"}.get(name, '"displayName":"start"')
        return 400 if lost in request else None

    server.refuse = refuse
    tracker = Tracker(Wandb(project="my project"), ROOT)
    for name in ("start", "rows", "table", "whole"):
        finish(tracker, ROOT / name, result(name))
    tracker.close()
    said = capsys.readouterr().err
    assert "W&B lacks 3 records" in said
    assert "glnpipe sync out 'wandb.project=" in said

    server.refuse = lambda _: None
    sync(ROOT, Wandb(project="my project"))
    assert [(run.curve("phase"), len(run.table("confusion")["data"])) for run in server.runs.values()] == [
        ([1, 2, 3], 5)
    ] * 4


def test_a_refused_start_and_a_refused_last_tag_are_sent_again(server):
    statuses = [400]
    server.refuse = lambda request: statuses.pop() if "upsertBucket" in request and statuses else None
    tracker = Tracker(Wandb(), ROOT)
    tracker.update(ROOT / "a", running(result(), 1))
    server.wait_for(lambda: server.runs and server.named("run").rows)
    run = server.named("run")
    server.refuse = lambda request: 400 if "upsertBucket" in request and run.exit_code is None else None
    finish(tracker, ROOT / "a", result())
    tracker.close()
    assert (statuses, run.curve("phase"), run.about["tags"]) == ([], [1, 2, 3], ["complete"])


def test_ctrl_c_just_after_a_run_waits_briefly_and_names_the_remedy(server, monkeypatch, capsys):
    monkeypatch.setattr(link, "PATIENCE_AFTER_CTRL_C", 0.2)
    monkeypatch.setattr(link, "PATIENCE", 1e9)
    server.refuse = lambda _: 429
    tracker = Tracker(Wandb(), ROOT)
    with pytest.raises(KeyboardInterrupt):
        try:
            tracker.update(ROOT / "unfinished", running(result(), 1))
            tracker.update(ROOT / "a", running(result(), 3))
            result().write(ROOT / "a")
            raise KeyboardInterrupt
        finally:
            tracker.close()
    said = capsys.readouterr().err
    assert "W&B lacks 1 record" in said
    assert said.rstrip().endswith("glnpipe sync out")


@pytest.mark.parametrize("fault", ["no login", "bad key", "nowhere to write"])
def test_trouble_with_wandb_is_reported_and_never_raised(server, monkeypatch, capsys, fault):
    if fault == "no login":
        monkeypatch.delenv("WANDB_API_KEY")
    elif fault == "bad key":
        monkeypatch.setenv("WANDB_API_KEY", "not a key")
    else:
        ROOT.mkdir()
        (ROOT / "wandb").touch()
    tracker = Tracker(Wandb(mode="online"), ROOT)
    finish(tracker, ROOT / "a", result())
    tracker.close()
    said = capsys.readouterr().err
    assert "W&B lacks 1 record" in said
    assert "Results are safe" in said
    assert "in time" not in said


def test_without_a_login_each_result_is_one_offline_run(server, monkeypatch, capsys):
    monkeypatch.delenv("WANDB_API_KEY")
    tracker, made = Tracker(Wandb(), ROOT), result("offline")
    finish(tracker, ROOT / "a", running(made, 2).failed("Killed"))
    server.wait_for(lambda: '"whole":"' in (ROOT / "a" / ".wandb.json").read_text())
    tracker.update(ROOT / "a", running(made, 1))
    finish(tracker, ROOT / "a", made)
    tracker.close()
    (file,) = ROOT.glob("wandb/offline-run-*/*.wandb")
    run = leet("summary", file)
    assert (run["name"], run["state"], run["summary"]["final_accuracy"]) == ("offline", "finished", 0.5)
    assert [row["accuracy"] for row in leet("history", file, "--keys", "accuracy")["rows"]] == made.accuracy
    assert (server.received, capsys.readouterr().err) == ([], "")

    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
    sync(ROOT, Wandb())
    assert server.named("offline").curve("accuracy") == made.accuracy
    assert not file.exists()  # or `wandb sync` would upload it again
