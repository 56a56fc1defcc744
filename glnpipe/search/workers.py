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

_START = (
    "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); import glnpipe.search.workers as w; w.serve()"
)
_THREAD_LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"


@dataclass
class Death:
    reason: str


Message = Result | SourceChanged | Death


class Worker:
    """Performs one run at a time, and starts a new process if its last one has died. Its messages go to `inbox`."""

    def __init__(self, threads: int, inbox: "SimpleQueue[tuple[Worker, Message]]") -> None:
        self._threads, self._inbox = threads, inbox
        self._process: Any = None

    def submit(self, run: Run) -> None:
        if not self._process:
            environment = os.environ | dict.fromkeys(_THREAD_LIMITS, str(self._threads))
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            command = [sys.executable, "-P", "-c", _START]
            self._process = subprocess.Popen(command, env=environment, start_new_session=True, **pipes)
            threading.Thread(target=self._listen, args=[self._process], daemon=True).start()
            _send(sys.path, self._process.stdin)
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
                process.kill()
            self._process = None


def _definitions(config: Config) -> bytes:
    """The classes and functions of a notebook or script that the settings name. A worker cannot import them."""
    named = [value for value in flatten(config.settings()).values() if str(value).startswith("__main__.")]
    main = vars(sys.modules["__main__"])
    try:
        return cloudpickle.dumps({name: main[name] for name in main.keys() & {value.split(".")[1] for value in named}})
    except (TypeError, pickle.PicklingError) as error:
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
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a learner prints must not get among the answers
    sys.stdout = sys.stderr
    jobs: SimpleQueue[tuple[Run, bytes]] = SimpleQueue()
    threading.Thread(target=_take_jobs, args=[jobs], daemon=True).start()
    while True:
        run, definitions = jobs.get()
        vars(sys.modules["__main__"]).update(pickle.loads(definitions))
        try:
            _send(perform_in_worker(run, watch=lambda so_far: _send(so_far, answers)), answers)
        except SourceChanged as error:
            _send(error, answers)


def _take_jobs(jobs: SimpleQueue[tuple[Run, bytes]]) -> None:
    try:
        for job in _received(sys.stdin.buffer):
            jobs.put(job)
    finally:
        os._exit(0)  # the command has ended
