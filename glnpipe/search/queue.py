"""The loop that keeps workers busy with the tasks of grids and studies.

A task belongs to whoever holds the lock in its directory. The operating system releases a lock however
its holder ends, so any process can tell an interrupted task from a running one, and take it over.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Protocol

from filelock import BaseFileLock

from glnpipe.results.record import Result
from glnpipe.search.runs import Recorder, Run
from glnpipe.search.workers import Death, Message, Worker
from glnpipe.support.console import Advance
from glnpipe.support.errors import SourceChanged
from glnpipe.support.machine import cores

_ATTEMPTS = 2  # at a task whose worker dies


@dataclass
class Task:
    runs: list[Run]  # replicates; those after a pruned or failed one are skipped
    lock: BaseFileLock
    finish: Callable[[list[Result]], None]
    results: list[Result] = field(default_factory=list)
    deaths: int = 0

    def next_run(self) -> Run | None:
        """Takes over the results that an interrupted attempt left."""
        while len(self.results) < len(self.runs) and all(result.state == "complete" for result in self.results):
            run = self.runs[len(self.results)]
            stored = run.stored()
            if not stored or stored.state == "failed":
                return run
            self.results.append(stored)
        return None


class Queue(Protocol):
    def claim(self) -> Task | None:
        """A task that nobody holds, if there is one."""

    def remaining(self) -> int:
        """How many tasks are not finished, whoever holds them."""


class Foreman:
    """Hands the tasks of some queues to workers on this machine, and records what they answer."""

    def __init__(self, workers: int, recorder: Recorder) -> None:
        self.workers, self._recorder = workers, recorder
        self._inbox: SimpleQueue[tuple[Worker, Message]] = SimpleQueue()
        self._idle = [Worker(max(1, cores() // workers), self._inbox) for _ in range(workers)]
        self._busy: dict[Worker, Task] = {}

    def work(self, queues: Sequence[Queue], advance: Advance, to_the_end: bool) -> None:
        """Take tasks until none is free and, `to_the_end`, until other processes have finished theirs."""
        self._queues, self._advance = list(queues), advance
        self._hand_out()
        while self._busy or (to_the_end and self._queues):
            try:
                worker, message = self._inbox.get(timeout=0.5)
            except Empty:
                self._hand_out()
            else:
                self._receive(worker, message)

    def stop(self) -> None:
        for worker in [*self._idle, *self._busy]:
            worker.stop()
        for task in self._busy.values():
            task.lock.release()

    def _hand_out(self) -> None:
        for queue in list(self._queues):
            while self._idle and (task := queue.claim()):
                worker = self._idle.pop()
                self._busy[worker] = task
                self._carry_on(worker)
            if self._idle and not queue.remaining():
                self._queues.remove(queue)

    def _carry_on(self, worker: Worker) -> None:
        """Start the next run of a worker's task, or finish the task."""
        task = self._busy[worker]
        if run := task.next_run():
            worker.submit(run)
            self._recorder.update(run, run.blank)
        else:
            task.finish(task.results)
            task.lock.release()
            del self._busy[worker]
            self._idle.append(worker)
            self._advance(1)

    def _receive(self, worker: Worker, message: Message) -> None:
        if isinstance(message, SourceChanged):
            raise message
        if isinstance(message, Death):
            worker.stop()
            time.sleep(0.3)  # a signal that ends the whole command is an interruption, and must reach us first
        if not (task := self._busy.get(worker)):
            return
        run = task.runs[len(task.results)]
        if isinstance(message, Death):
            task.deaths += 1
            if task.deaths < _ATTEMPTS:
                self._carry_on(worker)
                return
            message = run.blank.failed(message.reason)
        if message.state == "running":
            self._recorder.update(run, message)
            return
        self._recorder.finish(run, message)
        task.results.append(message)
        self._carry_on(worker)
        self._hand_out()
