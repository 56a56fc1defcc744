"""Brings one W&B run up to date with a record, with no phase lost and none twice.

The server says what it holds, and gets the rest. If what it holds is not how the record begins, that run is marked as
superseded, and the record gets a new one.
"""

import math
import time

import wandb

from glnpipe.support.files import digest
from glnpipe.tracking.client import Client, Held, table
from glnpipe.tracking.records import Record


class Upload:
    """The way of a record into the W&B run `run_id`, or into a successor. After an error, make a new one."""

    def __init__(self, client: Client, run_id: str) -> None:
        self.client, self.run_id = client, run_id
        self._run: wandb.Run | None = None
        self._held = Held()

    def send(self, record: Record) -> None:
        """Log what is new. Unless the record is of a running run, return only once W&B has all of it."""
        while not self._send(record):
            self.run_id = digest(self.run_id)

    def _send(self, record: Record) -> bool:
        """Whether the run of this id can take the record."""
        if not self._continues(record):
            self.supersede()
            return False
        if self._run is None and self._is_whole(record):
            return True
        try:
            run = self._run or self._open(record)
        except wandb.Error as error:
            if "previously created and deleted" in str(error):  # W&B never gives such an id out again
                return False
            raise
        for row in record.rows[self._held.rows :]:
            run.log(row)
            self._held.rows, self._held.last_row = self._held.rows + 1, row
        if record.state != "running":
            self._finish(run, record)
            self._confirm(record)
        return True

    def supersede(self) -> None:
        """Take the run out of the dashboard's views."""
        if self._run is None:
            summary = self.client.held(self.run_id).summary
            if summary and summary.get("state") != "superseded":
                self._run = self.client.open(self.run_id)
        self.stop("superseded")
        self.client.forget(self.run_id)

    def stop(self, state: str) -> None:
        """End the run, if it is open, without a result."""
        run, self._run = self._run, None
        if run is not None:
            run.tags = self.client.tags([state])
            run.summary.update({"state": state, "record": None})
            run.finish(exit_code=int(state == "interrupted"))

    def _continues(self, record: Record) -> bool:
        if self._run is None:
            self._held = self.client.held(self.run_id)
        if self._held.rows > len(record.rows):
            return record.state not in ("complete", "pruned")  # an earlier attempt got further
        if self._held.rows == 0:
            return True
        ours, theirs = record.rows[self._held.rows - 1], self._held.last_row
        return all(math.isclose(value, theirs.get(key, value), abs_tol=1e-12) for key, value in ours.items())

    def _is_whole(self, record: Record) -> bool:
        summary = self._held.summary
        if self._held.rows < len(record.rows) or summary.get("record") != record.digest or "running" in self._held.tags:
            return False
        return self.client.has_files(self.run_id, [summary[name]["path"] for name in record.tables])

    def _open(self, record: Record) -> wandb.Run:
        about = {"name": record.name, "group": record.group, "job_type": record.job_type, "config": record.config}
        self._run = run = self.client.open(self.run_id, tags=self.client.tags(record.tags), **about)
        run.define_metric("phase")
        run.define_metric("*", step_metric="phase")
        earlier = {key: None for key in record.summary if key in self._held.summary}
        run.summary.update(earlier | {"state": "running", "record": None})
        return run

    def _finish(self, run: wandb.Run, record: Record) -> None:
        self._run = None
        try:
            run.name, run.tags = record.name, self.client.tags(record.tags)
            run.config.update(record.config, allow_val_change=True)
            run.summary.update({name: table(run, name, *content) for name, content in record.tables.items()})
            defined = {key: value for key, value in record.summary.items() if value is not None}
            run.summary.update(defined | {"state": record.state, "record": record.digest})
        finally:
            run.finish(exit_code=int(record.state == "failed"))

    def _confirm(self, record: Record) -> None:
        """W&B's library drops what the server refuses, and does not tell. So ask the server, which may lag a little."""
        if not self.client.online:
            return
        for seconds in (0, 0.5, 2):
            time.sleep(seconds)
            self._held = self.client.held(self.run_id)
            if self._is_whole(record):
                return
        raise wandb.Error("the server did not keep all that it was sent")
