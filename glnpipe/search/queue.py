"""The loop that keeps workers busy with the tasks of a grid or a study.

A task belongs to whoever holds the lock in its directory. The operating system releases a lock however
its holder ends, so any process can tell an interrupted task from a running one, and take it over.
"""

import time
import traceback
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path

from cachetools import LRUCache
from filelock import BaseFileLock, FileLock, Timeout

from glnpipe.config.schema import Config
from glnpipe.data.features import Features
from glnpipe.experiment import Experiment
from glnpipe.results.record import Result
from glnpipe.search.workers import Worker, WorkerDied, cores
from glnpipe.support.errors import UserError
from glnpipe.support.files import digest, write_text


@dataclass
class Run:
    config: Config
    features: str  # the key in the feature cache
    directory: Path
    blank: Result  # its name, and all else that is known beforehand
    floor: tuple[float, ...] = ()


@dataclass
class Task:
    number: int
    runs: list[Run]  # replicates; those after a pruned or failed one are skipped
    lock: BaseFileLock


class Preparer:
    """Checks configs against their data. Each data set is read once, so all runs of a command see the same."""

    def __init__(self) -> None:
        self._keys: dict[str, str] = {}
        self._open: LRUCache[str, Features] = LRUCache(16)

    def __getstate__(self) -> dict[str, object]:
        return {"_keys": self._keys, "_open": LRUCache(16)}

    def features(self, config: Config) -> Features:
        name = digest(config.model_dump(include={"dataset", "encoder"}))
        if name not in self._open:
            self._open[name] = Features(config.dataset, config.encoder, config.device, self._keys.get(name))
            self._keys[name] = self._open[name].key
        return self._open[name]

    def __call__(self, config: Config, workers: int = 1) -> Experiment:
        experiment = Experiment(config, self.features(config))
        experiment.check_memory(workers)
        return experiment


def try_lock(directory: Path) -> BaseFileLock | None:
    lock = FileLock(directory / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def _perform(runs: list[Run]) -> list[Result]:
    results = []
    for run in runs:
        try:
            features = Features(run.config.dataset, run.config.encoder, run.config.device, run.features)
            experiment = Experiment(run.config, features)
            result = experiment.run(run.directory, run.floor)
            results.append(result.model_copy(update={"name": run.blank.name, "trial": run.blank.trial}))
        except UserError as error:
            results.append(run.blank.failed(str(error)))
        except Exception as error:
            results.append(run.blank.failed(f"{type(error).__name__}: {error}"))
            write_text(run.directory / "traceback.txt", traceback.format_exc())
        if results[-1].state != "complete":
            break
    return results


class Queue(ABC):
    root: Path

    @abstractmethod
    def claim(self) -> Task | None:
        """A task that nobody holds, if there is one."""

    @abstractmethod
    def finish(self, task: Task, results: list[Result]) -> None: ...

    @abstractmethod
    def remaining(self) -> int:
        """How many tasks are not finished, whoever holds them."""

    def work(self, workers: int, to_the_end: bool = True) -> None:
        """Take tasks until none is free and, `to_the_end`, until other processes have finished theirs."""
        with ExitStack() as cleanup:
            idle = [Worker(max(1, cores() // workers)) for _ in range(workers)]
            busy: dict[Worker, Task] = {}
            for worker in idle:
                cleanup.callback(worker.stop)

            def refill() -> None:
                while idle and (task := self.claim()):
                    busy[worker := idle.pop()] = task
                    worker.submit(_perform, task.runs)

            while True:
                refill()
                if not busy and not (to_the_end and self.remaining()):
                    return
                ready = wait([worker.connection for worker in busy], timeout=0.5 if idle else None)
                if done := next((worker for worker in busy if worker.connection in ready), None):
                    task = busy.pop(done)
                    results = _outcome(done, task)
                    idle.append(done)
                    if workers > 1:  # a lone worker waits for the record, so that each draw knows all earlier trials
                        refill()
                    self.finish(task, results)
                    task.lock.release()


def _outcome(worker: Worker, task: Task) -> list[Result]:
    try:
        return worker.result()
    except WorkerDied as death:
        time.sleep(0.3)  # a signal that ends the whole command is an interruption, and must reach us first
        return [task.runs[0].blank.failed(str(death))]
