"""Worker processes. They only compute; the command that starts them keeps all the records.

A worker is a fresh interpreter that is sent runs on its standard input, and answers on its standard output. Unlike
one from `multiprocessing`, it does not run the user's script again, and it ends as soon as its command does.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO, Any

import cloudpickle

from glnpipe.config.schema import Config, flatten
from glnpipe.results.record import Result
from glnpipe.search.runs import Run, perform_in_worker
from glnpipe.support.errors import SourceChanged, UserError

_START = """
import gc, sys
gc.set_threshold(100_000)  # as in the command: imports make many objects and little garbage
sys.path[:] = sys.argv[1:]
from glnpipe.search.workers import serve
serve()
"""
_THREAD_LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"


@dataclass
class Death:
    reason: str


Message = Result | SourceChanged | Death


class Worker:
    """Performs one run at a time, and starts a new process if its last one has died. Its messages go to `inbox`."""

    def __init__(self, threads: int, inbox: SimpleQueue[tuple[Worker, Message]]) -> None:
        self._threads, self._inbox = threads, inbox
        self._process: Any = None

    def submit(self, run: Run) -> None:
        if not self._process:
            environment = os.environ | dict.fromkeys(_THREAD_LIMITS, str(self._threads))
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            command = [sys.executable, "-P", "-c", _START, *map(str, sys.path)]
            self._process = subprocess.Popen(command, env=environment, start_new_session=True, **pipes)
            threading.Thread(target=self._listen, args=[self._process], daemon=True).start()
        _send((run, _definitions(run.config)), self._process.stdin)

    def _listen(self, process: Any) -> None:
        for message in _received(process.stdout):
            self._inbox.put((self, message))
        code = process.wait()
        reason = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
        self._inbox.put((self, Death(f"The worker {reason}.")))

    def stop(self) -> None:
        if self._process:
            with suppress(OSError), self._process as process:
                _kill(process.pid)
            self._process = None


def _kill(worker: int) -> None:
    """End a worker and, where there are process groups, whatever its learner has started."""
    with suppress(ProcessLookupError):
        if hasattr(os, "killpg"):
            os.killpg(worker, signal.SIGKILL)
        else:
            os.kill(worker, signal.SIGTERM)


def _definitions(config: Config) -> bytes:
    """The classes and functions of a notebook or script that the settings name. A worker cannot import them."""
    named = [value for value in flatten(config.settings()).values() if str(value).startswith("__main__.")]
    main = vars(sys.modules["__main__"])
    try:
        return cloudpickle.dumps({name: main[name] for name in main.keys() & {value.split(".")[1] for value in named}})
    except (TypeError, NameError, pickle.PicklingError) as error:  # pickling evaluates annotations
        raise UserError(f"Cannot send {named[0]} to a worker ({error}). Move it to a module of its own.") from error


def _send(message: Any, pipe: IO[bytes]) -> None:
    with suppress(OSError):  # the other side is gone, which its own pipe will show
        pipe.write(pickle.dumps(message))
        pipe.flush()


def _received(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError, ValueError):
        while True:
            yield pickle.load(pipe)


def serve() -> None:
    """A worker's main loop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to handle
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)  # the pipes are ours alone: a learner may read, print and fork as it likes
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, answers.fileno()))
    jobs: SimpleQueue[tuple[Run, bytes]] = SimpleQueue()
    threading.Thread(target=_take_jobs, args=[requests, jobs], daemon=True).start()
    while True:
        run, definitions = jobs.get()
        vars(sys.modules["__main__"]).update(pickle.loads(definitions))
        try:
            _send(perform_in_worker(run, watch=lambda so_far: _send(so_far, answers)), answers)
        except SourceChanged as error:
            _send(error, answers)


def _take_jobs(requests: IO[bytes], jobs: SimpleQueue[tuple[Run, bytes]]) -> None:
    try:
        for job in _received(requests):
            jobs.put(job)
    finally:
        _kill(os.getpid())  # the command has ended
