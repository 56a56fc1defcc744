"""Where a command's runs are performed: on this machine, or as the jobs of a Hydra launcher."""

import copy
import functools
import math
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext

from glnpipe.config.compose import Composer
from glnpipe.config.overrides import quoted
from glnpipe.config.schema import Config
from glnpipe.results.storage import storage_errors
from glnpipe.search.queue import Foreman, Queue
from glnpipe.search.runs import Preparer, Recorder
from glnpipe.support import machine
from glnpipe.support.console import Advance, err, out, progress
from glnpipe.support.errors import UserError
from glnpipe.support.files import check_locks
from glnpipe.tracking.runs import Tracker

_PROCESS_BYTES = 2 * 10**9  # that a worker takes beside its learner: libraries, batches and shared gates
_MOST_WORKERS = 16  # unless the user asks for more


class Runner:
    """What all the runs of one command share.

    Args:
        compose: The command's composer.
        overrides: Those of any one run, for their choice of launcher.
        config: Any one run's config, for its `output`, `wandb` and `sweep.workers`.
        default_root: The directory to write if `output` is not set.
    """

    def __init__(self, compose: Composer, overrides: Sequence[str], config: Config, default_root: str) -> None:
        self.compose, self.root = compose, Path(config.output or default_root).expanduser()
        self.recorder = Recorder(Tracker(config.wandb, self.root))
        self._hydra, self._workers = compose.load(overrides), config.sweep.workers
        launcher = self._hydra.hydra.launcher
        self._is_local = launcher._target_.endswith(".BasicLauncher")
        job_memory = 2**30 * (launcher.get("mem_gb") or math.inf)
        self.prepare = Preparer(self._workers or 1, None if self._is_local else job_memory)
        self._foreman = Foreman(1, self.recorder)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Encloses all that a command writes; its checks come before."""
        check_locks(self.root)
        try:
            with storage_errors():
                yield
            self.recorder.tracker.settle()
        finally:
            self._foreman.stop()
            self.recorder.tracker.close()

    def workers(self, independent: int) -> int:
        """As many as the user asked for, or else as the cores and memory allow for so many `independent` tasks."""
        if self._workers or not self._is_local:
            return self._workers or 1
        fitting = machine.memory() // (self.prepare.most_memory + _PROCESS_BYTES)
        return max(min(machine.cores(), fitting, independent, _MOST_WORKERS), 1)

    def run(self, queues: Sequence[Queue], workers: int, unit: str) -> None:
        """Work until every task is finished."""
        if remaining := _remaining(queues):
            with progress(f"{unit.title()}s", remaining, unit) as advance:
                if self._is_local:
                    self._run_here(queues, min(workers, remaining), advance)
                else:
                    self._run_as_jobs(queues, workers, advance)

    def _run_here(self, queues: Sequence[Queue], workers: int, advance: Advance) -> None:
        """Workers take a second or two to start, so they stay for the next queues if their number does."""
        if workers != self._foreman.workers:
            self._foreman.stop()
            self._foreman = Foreman(workers, self.recorder)
        self._foreman.work(queues, advance, to_the_end=True)

    def _run_as_jobs(self, queues: Sequence[Queue], workers: int, advance: Advance) -> None:
        """Each job takes tasks until none is free. Tasks that lost their job get a new round of jobs."""
        config = copy.deepcopy(self._hydra)
        config.hydra.sweep.dir = str((self.root / "jobs").resolve())
        settings = config.hydra.launcher
        if "mem_gb" in settings and all(settings.get(key) is None for key in ("mem_gb", "mem_per_cpu", "mem_per_gpu")):
            settings.mem_gb = math.ceil((self.prepare.most_memory + _PROCESS_BYTES) / 2**30)
        context = HydraContext(self.compose.loader, Callbacks(config))
        job = functools.partial(_job, queues, self.recorder)
        while left := _remaining(queues):
            at_first, jobs = left, min(workers, left)
            out.print(f"Launching {jobs} jobs for {left} tasks. Their logs are in {self.root / 'jobs'}.")
            launcher = Plugins.instance().instantiate_launcher(context, job, config)
            errors: list[Exception] = []
            overrides = [[f"hydra.sweep.dir={quoted(config.hydra.sweep.dir)}"]] * jobs
            waiter = threading.Thread(target=_launch, args=(launcher, overrides, errors), daemon=True)
            waiter.start()
            # submitit is slow to notice a cancelled job, and without Slurm's accounting never does. The queues know.
            while waiter.is_alive() and left:
                waiter.join(2)
                before, left = left, _remaining(queues)
                advance(before - left)
            for error in errors:
                if isinstance(error, UserError):
                    raise error
                err.print(f"A job ended early: {' '.join(str(error).split())[:200]}")
            if _remaining(queues) == at_first:
                raise UserError("The jobs finished no task. Check their logs and hydra.launcher, then try again.")


def _remaining(queues: Sequence[Queue]) -> int:
    return sum(queue.remaining() for queue in queues)


@storage_errors()
def _job(queues: Sequence[Queue], recorder: Recorder, _: Any) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit would outlive its worker, whose trial would then fail
    foreman = Foreman(1, recorder)
    try:
        foreman.work(queues, advance=lambda _: None, to_the_end=False)
    finally:
        foreman.stop()
        recorder.tracker.close()


def _launch(launcher: Launcher, overrides: list[list[str]], errors: list[Exception]) -> None:
    try:
        for job in launcher.launch(overrides, initial_job_idx=0):
            _ = job.return_value
    except Exception as error:
        errors.append(error)
