"""Worker processes. They only compute; whoever starts them does all the record-keeping."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import psutil
from threadpoolctl import threadpool_limits


def cores() -> int:
    """The cores that this process may use."""
    process = psutil.Process()
    available = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(available, int(limit)) if limit.isdigit() else available


def _exit_with_parent() -> None:
    wait([multiprocessing.parent_process().sentinel])  # type: ignore[union-attr]
    os._exit(1)


def _serve(connection: Connection, threads: int) -> None:
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)))
    threadpool_limits(threads)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    while True:
        try:
            function, argument = connection.recv()
            connection.send(function(argument))
        except (EOFError, ConnectionError):
            return


class WorkerDied(Exception):
    pass


class Worker:
    """Runs one call at a time, and starts a new process if its last one has died."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._process: Any = None

    def submit(self, function: Callable[[Any], Any], argument: Any) -> None:
        if not (self._process and self._process.is_alive()):
            context = multiprocessing.get_context("spawn")
            self.connection, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs, self._threads), daemon=True)
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited: Ctrl-C is for the parent to handle
            try:
                self._process.start()
            finally:
                signal.signal(signal.SIGINT, handler)
            theirs.close()
        with suppress(ConnectionError):  # `result` will tell
            self.connection.send((function, argument))

    def result(self) -> Any:
        try:
            return self.connection.recv()
        except (EOFError, ConnectionError):
            self._process.join()
        code = self._process.exitcode
        raise WorkerDied(
            f"The worker was killed by {signal.Signals(-code).name}."
            if code < 0
            else f"The worker exited with code {code}."
        )

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
