import gzip
import json
import re
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import cli, write
from toy import make_toy

import glnpipe
from glnpipe.config.schema import flatten
from glnpipe.results import metrics
from glnpipe.tracking.runs import history
from glnpipe.tracking.workspace import workspace


def leet(*arguments):
    return json.loads(
        subprocess.run(
            [sys.executable, "-m", "wandb", "leet", *map(str, arguments)], capture_output=True, check=True
        ).stdout
    )


@pytest.fixture
def server():
    """A stand-in for W&B on loopback. Yields the environment that points at it, and the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = json.loads(gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body or "{}")
            requests.append(body)
            variables = body.get("variables") or {}
            url = f"http://127.0.0.1:{self.server.server_port}/upload"
            files = [{"name": name, "uploadUrl": url} for name in variables.get("files", [])]
            project = {"id": "p", "name": "glnpipe", "entity": {"id": "e", "name": "team"}}
            data = {
                "viewer": {"id": "u", "entity": "team", "username": "user", "flags": "{}", "teams": {"edges": []}},
                "upsertBucket": {
                    "bucket": {"id": "r", "name": variables.get("name"), "project": project},
                    "inserted": True,
                },
                "createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files},
                "upsertView": {"view": {"id": "v", "name": variables.get("name")}, "inserted": True},
            }
            reply = json.dumps(
                {"data": {key: value for key, value in data.items() if key in body.get("query", "")}}
            ).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def do_PUT(self):
            requests.append({"upload": self.rfile.read(int(self.headers["Content-Length"])).decode()})
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stand_in:
        threading.Thread(target=stand_in.serve_forever, daemon=True).start()
        yield (
            {
                "WANDB_BASE_URL": f"http://127.0.0.1:{stand_in.server_port}",
                "WANDB_API_KEY": "0" * 40,
                "WANDB_MODE": "online",
            },
            requests,
        )
        stand_in.shutdown()


def test_offline_files_hold_one_run_for_each_job_with_the_results_numbers(tmp_path, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")  # and nobody is logged in
    data = write(
        tmp_path / "data.csv",
        "a,label\n" + "".join(f"{i % 3 + i / 70},{['cat', 'a.b/c*', '猫'][i % 3]}\n" for i in range(90)),
    )
    cli("run", "-m", "dataset=table", f"dataset.path={data}", "scenario=ci,cir2", "output=out")
    results = glnpipe.load_results("out").set_index("name")
    files = list(Path("out/wandb").glob("offline-run-*/*.wandb"))
    assert len(files) == len(results) == 2
    for file in files:
        run = leet("summary", file)
        result = results.loc[run["name"]]
        assert (run["state"], run["config"]["dataset"]["path"]) == ("finished", "data.csv")
        assert run["summary"]["final_accuracy"] == result.final_accuracy
        expected = {
            "accuracy": result.accuracy,
            "bwt": [result.bwt],
            "forgetting": metrics.forgetting(result.class_accuracy)[1:],
        }
        for name, values in zip(result.classes, zip(*result.class_accuracy, strict=True), strict=True):
            expected[f"class_accuracy/{name}"] = [value for value in values if value is not None]
        logged = leet("history", file, "--keys", ",".join(expected))
        assert {key: [row[key] for row in logged["rows"] if key in row] for key in expected} == expected
        raw = file.read_bytes()
        assert not [
            secret
            for secret in (socket.gethostname(), str(tmp_path), sys.prefix)
            if len(secret) > 4 and secret.encode() in raw
        ]


def test_a_failed_trial_is_a_failed_run():
    make_toy()
    cli(
        "sweep",
        "toy",
        "learner.skill=1",
        "scenario=cir2",
        "sweep.sampler=grid",
        "learner.fault=die,none",
        "sweep.confirm=0",
        "wandb.mode=offline",
    )
    runs = {run["name"]: run for run in (leet("summary", file) for file in Path("outputs/toy/wandb").glob("*/*.wandb"))}
    assert {name: run["state"] for name, run in runs.items()} == {"trial 0": "failed", "trial 1": "finished"}
    assert "SIGKILL" in runs["trial 0"]["summary"]["error"]


def test_online_logging_and_saving_the_dashboard(server, tmp_path):
    environment, requests = server
    assert "W&B failed" not in cli("run", "output=out", **environment)
    rows = [
        json.loads(line)
        for body in requests
        for line in body.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
    ]
    assert [row["accuracy"] for row in rows] == glnpipe.load_results("out").accuracy[0]
    assert str(tmp_path) not in json.dumps(requests)
    assert "Dashboard: http://127.0.0.1" in cli("dashboard", "wandb.entity=team", **environment)
    assert "Parameter Importance" in json.dumps([body for body in requests if "upsertView" in body.get("query", "")])


def test_trouble_with_wandb_costs_no_result():
    assert "Results are safe" in cli("run", "output=out", WANDB_MODE="online", WANDB_API_KEY="not a key")
    assert len(glnpipe.load_results("out")) == 1
    assert "wandb login" in cli("dashboard", fails=True)


def test_the_dashboard_names_only_what_runs_log():
    result = glnpipe.run()
    logged = {key for row in history(result) for key in row} | set(result.scores()) | set(flatten(result.config))
    named = []
    for panel in (panel for section in workspace("team", "project").sections for panel in section.panels):
        fields = [getattr(panel, field, None) for field in ("x", "y", "groupby", "with_respect_to")]
        fields += [column.metric for column in getattr(panel, "columns", [])]
        named += [
            getattr(item, "name", item)
            for field in fields
            if field
            for item in (field if isinstance(field, list) else [field])
        ]
        if pattern := getattr(panel, "metric_regex", None):
            assert sum(bool(re.match(pattern, key)) for key in logged) == 10
    assert len(set(named)) == 9
    assert set(named) <= logged
