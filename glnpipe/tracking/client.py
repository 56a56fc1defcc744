"""The few things that we ask of W&B's library and of its server."""

import functools
import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import wandb

from glnpipe.config.schema import Wandb
from glnpipe.support.errors import UserError
from glnpipe.support.files import digest

_SETTINGS: dict[str, Any] = {
    # W&B's defaults would record the host name, paths, the command line, the git remote and the package list.
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "disable_job_creation": True,
    "host": "redacted",
    "program": "glnpipe",
    "save_code": False,
    "symlink": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
    # Phases go out within seconds, and soon after an outage.
    "x_file_stream_transmit_interval": 2,
    "x_transaction_log_flush_interval": 2,
    "x_file_stream_retry_wait_max_seconds": 10,
    "x_file_transfer_retry_wait_max_seconds": 10,
    "x_graphql_retry_max": 2,  # the sender tries again itself, and W&B would insist on the id of a deleted run
    "x_graphql_retry_wait_min_seconds": 1,
    "finish_timeout": 120,
    "stop_fn": lambda: None,  # the website's stop button would interrupt the logging of every run
}
_STATUS = """query RunResumeStatus($project: String, $entity: String, $name: String!) {
  model(name: $project, entityName: $entity) {
    bucket(name: $name, missingOk: true) { historyLineCount historyTail summaryMetrics tags }
  }
}"""
_FILES = """query RunFiles($project: String!, $entity: String!, $name: String!, $files: [String]) {
  project(name: $project, entityName: $entity) {
    run(name: $name) { files(names: $files) { edges { node { sizeBytes } } } }
  }
}"""


@dataclass
class Held:
    """What a W&B run holds."""

    rows: int = 0
    last_row: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)


class Client:
    """One project on one server or, without a login or by choice, offline runs.

    Args:
        settings: As `settings.resolved` gives them.
        root: W&B keeps its files in the folder `wandb` here, unless `WANDB_DIR` names another place.
    """

    def __init__(self, settings: Wandb, root: Path) -> None:
        self.settings, self.root = settings, Path(os.environ.get("WANDB_DIR") or root)
        mode: Any = "offline" if settings.mode == "offline" else "online"
        self._own = wandb.setup(wandb.Settings(mode=mode, silent=True, sagemaker_disable=True)).settings
        self.online = mode == "online" and wandb.login(prompt=False, verify=False)
        if settings.mode == "online" and not self.online:
            raise UserError("you are not logged in: run `wandb login`")
        place = [self._own.base_url, settings.entity, settings.project]
        self.destination = digest(place) if self.online else "offline"

    @functools.cached_property
    def _api(self) -> wandb.Api:
        return wandb.Api()

    @property
    def entity(self) -> str:
        return self.settings.entity or str(self._api.default_entity)

    def ask(self, query: str, *path: str, **variables: Any) -> Any:
        """Put a GraphQL query about the project, and return the part of the answer at `path`, or None."""
        variables |= {"project": self.settings.project, "entity": self.entity}
        answer: Any = self._api._service_api.execute_graphql(query, variables)
        for key in path:
            answer = (answer or {}).get(key)
        return answer

    def held(self, run_id: str) -> Held:
        """What the server has of a run. An offline run cannot be continued, and so holds nothing."""
        run = self.ask(_STATUS, "model", "bucket", name=run_id) if self.online else None
        if not run:
            return Held()
        tail = json.loads(run["historyTail"] or "[]") or ["{}"]
        summary = json.loads(run["summaryMetrics"] or "{}")
        return Held(run["historyLineCount"] or 0, json.loads(tail[-1]), summary, run["tags"] or [])

    def has_files(self, run_id: str, names: list[str]) -> bool:
        edges = self.ask(_FILES, "project", "run", "files", "edges", name=run_id, files=names) if names else None
        return all(edge["node"]["sizeBytes"] for edge in edges or [])

    def open(self, run_id: str, **about: Any) -> wandb.Run:
        """Start a run or continue it. `about` goes to `wandb.init`."""
        self.forget(run_id)
        try:
            run = wandb.init(
                id=run_id,
                project=self.settings.project,
                entity=self.settings.entity,
                dir=self.root,
                mode="online" if self.online else "offline",
                resume="allow" if self.online else None,
                reinit="create_new",
                settings=wandb.Settings(**_SETTINGS),
                **about,
            )
        except Exception:
            with suppress(Exception):
                wandb.setup().assert_service().inform_finish(run_id=run_id)  # or the id would stay in use
            raise
        return run

    def forget(self, run_id: str) -> None:
        """Delete a run's offline files, so that `wandb sync` does not upload its phases again."""
        for stale in self.root.glob(f"wandb/offline-run-*-{run_id}*"):
            shutil.rmtree(stale)

    def tags(self, ours: list[str]) -> tuple[str, ...]:
        """Our tags, and those of `WANDB_TAGS`."""
        return tuple(dict.fromkeys([*ours, *(self._own.run_tags or ())]))


def table(run: wandb.Run, name: str, columns: list[Any], rows: list[list[Any]]) -> wandb.Table:
    """A table as a file of the run. As an artifact it would take several requests, and lie outside the run's folder."""
    wandb.Table.MAX_ROWS = max(wandb.Table.MAX_ROWS, len(rows))
    made = wandb.Table(columns=columns)
    made.data = rows  # the constructor would check the type of every value, slowly
    made.bind_to_run(run, name, "summary")
    return made
