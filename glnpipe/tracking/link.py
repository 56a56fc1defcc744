"""A command's line to the sender: news goes one way, and word of what W&B has comes back."""

import json
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from glnpipe.config.schema import Wandb
from glnpipe.results.record import Result
from glnpipe.support.console import err
from glnpipe.support.text import count
from glnpipe.tracking.places import is_due
from glnpipe.tracking.settings import agents_run, environment

PATIENCE = 30  # seconds that an ending command waits for W&B to take its next record
PATIENCE_AFTER_CTRL_C = 10  # seconds in all
_SLOW = "it did not answer in time"  # the cause, until the sender names another
_START = """
import atexit, gc, sys
gc.set_threshold(100_000)  # as in the command: W&B's imports make many objects and little garbage
atexit.register(gc.freeze)
sys.path.append(sys.argv[1])
from glnpipe.tracking.sender import main
main()
"""


class News(NamedTuple):
    """A message to the sender."""

    directory: Path
    so_far: Result | None = None  # of a running run; without it, the disk has the last word
    left_over: bool = False  # by another command, and so to be logged only if that one meant to


class Link:
    """The sender's process, with a thread that writes to it and one that reads from it."""

    def __init__(self, settings: Wandb, root: Path) -> None:
        self._root, self._cause = root, _SLOW
        self._told: set[Path] = set()
        self._missing: set[Path] = set()
        self._outbox: dict[Path, News] = {}  # only the latest news of a run is worth sending
        self._ending, self._last_success = threading.Event(), 0.0
        self._reader = threading.Thread(target=self._read, daemon=True)
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment() | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the command, which then gives the sender time to finish
            )
        except OSError as error:
            self._cause = str(error)
            return
        self._reader.start()
        threading.Thread(target=self._write, args=[(settings, root.resolve(), agents_run())], daemon=True).start()

    def put(self, news: News) -> None:
        if news.left_over and news.directory in self._told:
            news = News(news.directory)
        self._told.add(news.directory)
        self._missing.add(news.directory)
        self._outbox[news.directory] = news

    def close(self, interrupted: bool = False) -> None:
        """Wait for the sender to end, as long as it gets on."""
        self._ending.set()
        start, said = time.monotonic(), False
        try:
            while self._reader.is_alive():
                self._reader.join(0.1)
                if interrupted and time.monotonic() > start + PATIENCE_AFTER_CTRL_C:
                    break
                if time.monotonic() > max(start, self._last_success) + PATIENCE:
                    break
                if self._missing and not said and time.monotonic() > start + 5:
                    err.print(f"Waiting for W&B to take {count(len(self._missing), 'record')}. Ctrl-C skips this.")
                    said = True
        finally:
            if self._reader.ident is not None:
                self._process.kill()
                self._process.wait()

    def complaint(self) -> str | None:
        """How many records are missing, and why."""
        if missing := sum(map(is_due, list(self._missing))):
            return f"W&B lacks {count(missing, 'record')} ({self._cause}). Results are safe in {self._root}."
        return None

    def _write(self, greeting: object) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            pickle.dump(greeting, pipe)
            ending = False
            while not ending:
                ending = self._ending.wait(0.1)
                for directory in list(self._outbox):
                    pickle.dump(self._outbox.pop(directory), pipe)
                if ending:
                    pickle.dump(None, pipe)
                pipe.flush()
            self._reader.join()  # the sender takes a closed pipe for the command's death

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            for directory, cause in map(json.loads, pipe):
                if cause is None:
                    self._missing.discard(Path(directory))
                    self._last_success = time.monotonic()
                    continue
                if self._cause == _SLOW and not self._ending.is_set():
                    err.print(f"W&B failed ({cause}). The work goes on, and its results are safe.")
                self._cause = cause
                if directory:
                    self._missing.add(Path(directory))
