"""The process that talks to W&B, so that no run waits for it, and a W&B run of the user's own is left alone.

It reads pickles from standard input: the settings, then `News`, then None once the command ends. For each finished
record it prints a line of JSON: the directory, and what went wrong, if anything. It dies with its command.
"""

import json
import os
import pickle
import queue
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from filelock import FileLock

from glnpipe.support.files import digest
from glnpipe.tracking import records
from glnpipe.tracking.client import Client
from glnpipe.tracking.link import News
from glnpipe.tracking.receipts import LOCK, Receipt
from glnpipe.tracking.records import Record
from glnpipe.tracking.upload import Upload

_AT_ONCE = 8  # records on their way; the server takes seconds to start and finish a run
_LAST_TRIES = 2  # for each record, once the command has ended


class Entry:
    """The W&B side of one directory. Its lock keeps other commands from logging it at the same time."""

    def __init__(self, client: Client, directory: Path, agents_run: str | None) -> None:
        self.client, self.directory, self._agents_run = client, directory, agents_run
        self._lock = FileLock(directory / LOCK, timeout=10, thread_local=False, fallback_to_soft=False)
        self._upload: Upload | None = None

    def deliver(self, news: News) -> None:
        """Raises whatever keeps W&B from having the record."""
        if not self._lock.is_locked:
            self._lock.acquire()
        try:
            record = records.of_result(self.directory, news.so_far) if news.so_far else records.read(self.directory)
            if record is not None:
                self._send(record, news.left_over)
        except Exception:
            self._close()
            raise
        if news.so_far is None:
            self._close()

    def _close(self) -> None:
        upload, self._upload = self._upload, None
        try:
            if upload is not None:
                upload.stop("interrupted")
        finally:
            self._lock.release()

    def _send(self, record: Record, left_over: bool) -> None:
        before, destination = Receipt.read(self.directory), self.client.destination
        if record.state == "superseded" and (before is None or before.destination != destination):
            return
        elsewhere = before is not None and before.destination not in (None, destination)
        if left_over and self.client.online and (before is None or elsewhere):
            raise NotAskedFor("an earlier command kept its results from this project")
        if left_over and elsewhere:
            return
        before = before or Receipt()
        if self._upload is None and (before.destination, before.whole) == (destination, record.digest):
            return
        if before.run_id and before.subject != record.subject:
            (self._upload or Upload(self.client, before.run_id)).supersede()
            self._upload, before = None, Receipt()

        self._upload = upload = self._upload or Upload(self.client, before.run_id or self._new_id(record))
        receipt = Receipt(run_id=upload.run_id, subject=record.subject, destination=destination)
        if receipt != before:
            receipt.write(self.directory)
        upload.send(record)
        if record.state != "running":
            receipt.model_copy(update={"run_id": upload.run_id, "whole": record.digest}).write(self.directory)

    def _new_id(self, record: Record) -> str:
        if self._agents_run and not self.client.held(self._agents_run).summary:
            return self._agents_run
        return record.earlier_run_id or digest([str(self.directory), record.subject])


class NotAskedFor(Exception):
    """A result that was made offline, or with W&B disabled. Only `glnpipe sync` uploads it."""


def serve(client: Client, root: Path, agents_run: str | None, inbox: queue.Queue, replies: TextIO) -> None:
    """Deliver the latest news of each directory. What fails is tried again, at growing intervals."""
    entries: dict[Path, Entry] = {}
    waiting: dict[Path, News] = {}
    busy: dict[Path, tuple[News, Future]] = {}
    failures: Counter[Path] = Counter()
    not_before: dict[Path, float] = {}
    pool, ended = ThreadPoolExecutor(_AT_ONCE), False
    while waiting or busy or not ended:
        time.sleep(0.02)
        while not inbox.empty():
            if (news := inbox.get()) is not None:
                waiting[news.directory] = news
            else:
                ended, failures, not_before = True, Counter(), {}

        for directory in [directory for directory, (_, future) in busy.items() if future.done()]:
            news, future = busy.pop(directory)
            error = future.exception()
            if news.so_far is None:
                _reply(replies, directory, error)
            if error and not isinstance(error, NotAskedFor):
                failures[directory] += 1
                not_before[directory] = time.monotonic() + 2 ** min(failures[directory] - 1, 8)
                if not ended or failures[directory] < _LAST_TRIES:
                    waiting.setdefault(directory, news)

        for directory in list(waiting):
            if len(busy) < _AT_ONCE and directory not in busy and not_before.get(directory, 0) <= time.monotonic():
                if directory not in entries:
                    entries[directory] = Entry(client, directory, agents_run if directory == root else None)
                news = waiting.pop(directory)
                busy[directory] = news, pool.submit(entries[directory].deliver, news)


def _reply(replies: TextIO, directory: Path | None, error: BaseException | None) -> None:
    cause = None if error is None else " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
    print(json.dumps([directory and str(directory), cause]), file=replies, flush=True)


def _listen(inbox: queue.Queue) -> None:
    with suppress(EOFError, pickle.UnpicklingError), os.fdopen(0, "rb") as pipe:
        while True:
            inbox.put(pickle.load(pipe))
    os._exit(1)


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", closefd=False)  # open until this process has cleaned up and ended
    os.dup2(2, 1)  # whatever W&B prints is no reply
    inbox: queue.Queue = queue.Queue()
    threading.Thread(target=_listen, args=[inbox], daemon=True).start()
    settings, root, agents_run = inbox.get()
    try:
        serve(Client(settings, root), root, agents_run, inbox, replies)
    except Exception as error:
        _reply(replies, None, error)
