"""A stand-in for the W&B server, on loopback. It appends every row that it gets, so a row sent twice shows twice."""

import gzip
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

import pytest


@dataclass
class Run:
    id: str
    about: dict = field(default_factory=dict)  # the variables of its upserts
    rows: list = field(default_factory=list)
    summary: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    exit_code: int | None = None

    @property
    def config(self):
        return {key: entry["value"] for key, entry in json.loads(self.about["config"]).items()}

    def curve(self, key):
        return [row[key] for row in self.rows if key in row]

    def table(self, name):
        return json.loads(self.files[self.summary[name]["path"]])


class StandIn(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs, self.views, self.received = {}, [], []
        self.deleted = []  # ids, which W&B does not give out again
        self.refuse = lambda request: None  # gets a request as text; returns an HTTP status to refuse it with

    def named(self, name):
        (run,) = [run for run in self.runs.values() if run.about["displayName"] == name]
        return run

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "the stand-in waited in vain"
            time.sleep(0.02)

    def handle_error(self, *_):
        pass  # clients are killed on purpose

    def graphql(self, query, variables):
        name = variables.get("name")
        project = {"id": "p", "name": variables.get("project"), "entity": {"id": "e", "name": "team"}}
        if "upsertBucket" in query:
            name = name or variables["id"]
            run = self.runs.setdefault(name, Run(name))
            run.about |= {key: value for key, value in variables.items() if value is not None}
            bucket = {"id": name, "name": name, "displayName": run.about.get("displayName")}
            return {"upsertBucket": {"bucket": bucket | {"project": project | {"name": run.about["project"]}}}}
        if "RunResumeStatus" in query:
            return {"model": project | {"bucket": self._status(self.runs[name]) if name in self.runs else None}}
        if "createRunFiles" in query:
            urls = {name: f"{self.url}/upload/{variables['run']}/{quote(name)}" for name in variables["files"]}
            files = [{"name": name, "uploadUrl": url} for name, url in urls.items()]
            return {"createRunFiles": {"runID": variables["run"], "uploadHeaders": [], "files": files}}
        if "RunFiles" in query:
            sizes = [len(self.runs[name].files.get(file, "")) for file in variables["files"]]
            return {"project": {"run": {"files": {"edges": [{"node": {"sizeBytes": size}} for size in sizes]}}}}
        if "NewestTrial" in query:
            trials = [run.about for run in self.runs.values() if run.about.get("jobType") == "trial"]
            nodes = [{"node": {"group": trial["groupName"], "config": trial["config"]}} for trial in trials[-1:]]
            return {"project": {"runs": {"edges": nodes}}}
        if "upsertView" in query:
            self.views.append(variables)
            return {"upsertView": {"view": {"id": "v", "name": name}, "inserted": True}}
        if "viewer" in query:
            return {"viewer": {"id": "u", "entity": "team", "username": "u", "flags": "{}", "teams": {"edges": []}}}
        return {}

    def _status(self, run):
        return {
            "id": run.id,
            "name": run.id,
            "displayName": run.about.get("displayName"),
            "historyLineCount": len(run.rows),
            "historyTail": json.dumps([json.dumps(row) for row in run.rows[-1:]]),
            "logLineCount": 0,
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "summaryMetrics": json.dumps(run.summary),
            "config": run.about.get("config", "{}"),
            "tags": run.about.get("tags", []),
            "wandbConfig": '{"t": 1}' if "config" in run.about else "{}",
        }

    def stream(self, run, body):
        files = body.get("files", {})
        run.rows += map(json.loads, files.get("wandb-history.jsonl", {}).get("content", []))
        for line in files.get("wandb-summary.json", {}).get("content", []):
            run.summary = json.loads(line)
        if body.get("complete"):
            run.exit_code = body["exitcode"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = (gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body).decode(errors="replace")
        request = f"{self.command} {self.path}\n{self.headers}{body}"
        self.server.received.append(request)
        answer, status = {}, self.server.refuse(request)
        if "upsertBucket" in body and any(run_id in body for run_id in self.server.deleted):
            status, answer = 409, {"errors": [{"message": "run was previously created and deleted; try a new run id"}]}
        elif status:
            answer = {"errors": [{"message": "refused"}]}
        elif match := re.fullmatch("/upload/(.+?)/(.+)", self.path):
            self.server.runs[match[1]].files[unquote(match[2])] = body
        elif self.path.endswith("/file_stream"):
            self.server.stream(self.server.runs[self.path.split("/")[-2]], json.loads(body))
        elif self.path == "/graphql":
            asked = json.loads(body)
            answer = {"data": self.server.graphql(asked["query"], asked.get("variables") or {})}
        reply = json.dumps(answer).encode()
        self.send_response(status or 200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_PUT = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """A stand-in at which the user is logged in. W&B's mode is not set."""
    with StandIn() as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("WANDB_BASE_URL", stand_in.url)
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        monkeypatch.delenv("WANDB_MODE")
        yield stand_in
        stand_in.shutdown()
