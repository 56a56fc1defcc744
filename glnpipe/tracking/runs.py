"""What a command tells W&B. No call waits for W&B but the last, and none raises: the files are the record."""

import copy
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from glnpipe.config.overrides import quoted
from glnpipe.config.schema import Wandb
from glnpipe.results.record import FILE, Result
from glnpipe.support.console import err
from glnpipe.tracking.link import Link, News
from glnpipe.tracking.places import finished
from glnpipe.tracking.receipts import RECEIPT
from glnpipe.tracking.settings import resolved


class Tracker:
    """Logs the runs of one command. A pickled copy, such as a Slurm job gets, has a sender of its own.

    Args:
        settings: Where they are not given, W&B's own hold.
        root: The command's output directory.

    >>> tracker = Tracker(Wandb(mode="disabled"), Path("outputs"))
    >>> tracker.finish(Path("outputs/runs/first"))
    >>> tracker.close()
    """

    def __init__(self, settings: Wandb, root: Path) -> None:
        self._given, self.settings, self.root = settings, resolved(settings), root
        self._running: set[Path] = set()
        self._link: Link | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_running": set(), "_link": None}

    def update(self, directory: Path, result: Result) -> None:
        """A run has started, or has ended a phase."""
        if self.settings.mode != "disabled":
            self._running.add(directory)
            self._tell(directory, result.model_copy(update={key: copy.copy(value) for key, value in result}))

    def finish(self, directory: Path) -> None:
        """A run's result, or a search's winner, is on disk. It is read from there."""
        if self.settings.mode != "disabled":
            self._tell(directory)
            self._running.discard(directory)

    def settle(self) -> None:
        """The work is done. Log what killed commands left unlogged, and what has been superseded since it was."""
        if self.settings.mode != "disabled" and not (self.root / FILE).exists():
            with suppress(OSError):
                for directory in finished(self.root):
                    self._linked().put(News(directory, left_over=True))

    def close(self) -> None:
        """Wait while W&B takes records, and say how many it lacks."""
        for directory in list(self._running):
            self.finish(directory)
        link, self._link = self._link, None
        if link is not None:
            try:
                link.close(interrupted=isinstance(sys.exception(), KeyboardInterrupt | SystemExit))
            finally:
                if self.settings.mode != "offline" and (complaint := link.complaint()):
                    err.print(f"{complaint} To log the rest: {self._sync_command()}")

    def _tell(self, directory: Path, so_far: Result | None = None) -> None:
        if self.settings.mode != "offline":
            with suppress(OSError):
                (directory / RECEIPT).touch()  # if this command is killed, the next one knows what it meant to log
        self._linked().put(News(directory.resolve(), so_far))

    def _linked(self) -> Link:
        self._link = self._link or Link(self.settings, self.root)
        return self._link

    def _sync_command(self) -> str:
        given = self._given.model_dump(exclude_defaults=True)
        overrides = [f"wandb.{key}={value if value.isidentifier() else quoted(value)}" for key, value in given.items()]
        return shlex.join(["glnpipe", "sync", str(self.root), *overrides])
