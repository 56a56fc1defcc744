"""One W&B run for each result. It is logged once the result is on disk, so W&B can never cost one."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

from glnpipe.config.schema import Wandb
from glnpipe.results import metrics
from glnpipe.results.record import Result
from glnpipe.support.console import err
from glnpipe.support.files import digest

# W&B's defaults would record the host name, paths, the command line, the git remote and the package list.
_PRIVATE: dict[str, Any] = {
    "console": "off",
    "disable_code": True,
    "disable_git": True,
    "host": "redacted",
    "save_code": False,
    "silent": True,
    "symlink": False,
    "x_disable_machine_info": True,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}
_PATIENCE = 30  # seconds for the server to start or finish a run
_FOLDERS = re.compile(r"(?<![\w.])(?:[A-Z]:|~)?[/\\](?:[^/\\\n:'\"]+[/\\])+")  # of an absolute path
_PATHS = "path", "test_path", "weights", "counts"


def client() -> ModuleType:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb

    return wandb


def logged_in() -> bool:
    return client().login(prompt=False, verify=False)


def without_paths(value: Any, key: str = "") -> Any:
    """Paths cut down to file names, in a config or an error message."""
    if isinstance(value, dict):
        return {name: without_paths(item, name) for name, item in value.items()}
    if not isinstance(value, str):
        return value
    return PurePath(value).name if key in _PATHS else _FOLDERS.sub("", value)


def history(result: Result) -> list[dict[str, float]]:
    """What is logged for each phase. Undefined values are left out."""
    a = result.class_accuracy
    curves = zip(result.accuracy, metrics.bwt(a), metrics.forgetting(a), a, strict=True) if a else ()
    rows = [
        {"phase": phase, "accuracy": accuracy, "bwt": bwt, "forgetting": forgetting}
        | {f"class_accuracy/{label}": value for label, value in zip(result.classes, classes, strict=True)}
        for phase, (accuracy, bwt, forgetting, classes) in enumerate(curves, 1)
    ]
    return [{key: value for key, value in row.items() if value is not None} for row in rows]


class Tracker:
    """Logs results under `root`/wandb, in one group."""

    def __init__(self, settings: Wandb, root: Path, group: str | None = None) -> None:
        self.settings, self.root, self.group = settings, root, group
        self.mode = os.environ.get("WANDB_MODE", "auto") if settings.mode == "auto" else settings.mode

    def update(self, directory: Path, result: Result) -> None:
        """A run has started, or has ended a phase."""

    def finish(self, directory: Path, result: Result) -> None:
        """A run's result is on disk."""
        self.log(result, "run", str(directory.resolve()))

    def finish_search(self, directory: Path) -> None:
        """A search has its winner."""

    def settle(self) -> None:
        """The command has done its work."""

    def close(self) -> None:
        """The command ends."""

    def log(self, result: Result, kind: str, key: str) -> None:
        """Log a result. Logging again under the same `key` replaces an interrupted attempt."""
        while self.mode != "disabled":
            try:
                if self.mode in ("auto", "online") and not logged_in():
                    if self.mode == "online":
                        err.print("You are not logged in to W&B (`wandb login`), so runs are kept offline.")
                    self.mode = "offline"
                return self._log(result, kind, digest(key))
            except Exception as error:
                with suppress(Exception):
                    client().teardown()  # its background process may be what failed
                self.mode = "disabled" if self.mode == "offline" else "offline"
                err.print(
                    f"W&B failed ({str(error).strip()[:200]}) and is now {self.mode}. Results are safe in {self.root}."
                )

    def _log(self, result: Result, kind: str, run_id: str) -> None:
        wandb, offline = client(), self.mode == "offline"
        for stale in self.root.glob(f"wandb/*run-*-{run_id}"):
            shutil.rmtree(stale)
        settings = wandb.Settings(
            **_PRIVATE, init_timeout=_PATIENCE, finish_timeout=_PATIENCE, finish_timeout_raises=True
        )
        run = wandb.init(
            id=run_id,
            name=without_paths(result.name),
            project=self.settings.project or "glnpipe",
            entity=self.settings.entity,
            group=self.group,
            job_type=kind,
            tags=[result.state],
            config=without_paths(result.config),
            dir=self.root,
            mode="offline" if offline else "online",
            resume=None if offline else "allow",
            reinit="create_new",
            settings=settings,
        )
        run.define_metric("phase")
        run.define_metric("*", step_metric="phase")
        for row in history(result):
            run.log(row)
        summary = result.scores() | {
            "state": result.state,
            "error": without_paths(result.error),
            "state_bytes": result.state_bytes,
        }
        run.summary.update({key: value for key, value in summary.items() if value is not None})
        run.finish(exit_code=int(result.state == "failed"))
