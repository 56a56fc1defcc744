"""Where a queue's workers run: on this machine, or as the jobs of a Hydra launcher."""

import functools
import signal
import threading
from pathlib import Path
from typing import Any

from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig

from glnpipe.config.overrides import quoted
from glnpipe.results.storage import storage_errors
from glnpipe.search.queue import Queue
from glnpipe.support.console import err, out
from glnpipe.support.errors import UserError


def locally(queue: Queue, workers: int) -> None:
    if remaining := queue.remaining():
        queue.work(min(workers, remaining))


@storage_errors()
def _job(queue: Queue, _: Any) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit would outlive its worker, whose trial would then fail
    queue.work(1, to_the_end=False)


def with_hydra(context: HydraContext, config: DictConfig, queue: Queue, workers: int) -> None:
    """Each job takes tasks until none is free. Tasks that lost their job get a new round of jobs."""
    if config.hydra.launcher._target_.endswith(".BasicLauncher"):
        return locally(queue, workers)
    config.hydra.sweep.dir = str(Path(queue.root, "jobs").resolve())
    overrides = [f"hydra.sweep.dir={quoted(config.hydra.sweep.dir)}"]
    while remaining := queue.remaining():
        jobs = min(workers, remaining)
        out.print(f"Launching {jobs} jobs for {remaining} tasks. Their logs are in {queue.root / 'jobs'}.")
        launcher = Plugins.instance().instantiate_launcher(context, functools.partial(_job, queue), config)
        # submitit is slow to notice a cancelled job, and without Slurm's accounting never does. The queue knows better.
        errors: list[Exception] = []
        waiter = threading.Thread(target=_launch, args=(launcher, [overrides] * jobs, errors), daemon=True)
        waiter.start()
        while waiter.is_alive() and queue.remaining():
            waiter.join(2)
        for error in errors:
            if isinstance(error, UserError):
                raise error
            err.print(f"A job ended early: {' '.join(str(error).split())[:200]}")
        if queue.remaining() == remaining:
            raise UserError("The jobs finished no task. Check their logs and hydra.launcher, then repeat the command.")


def _launch(launcher: Launcher, overrides: list[list[str]], errors: list[Exception]) -> None:
    try:
        for job in launcher.launch(overrides, initial_job_idx=0):
            _ = job.return_value
    except Exception as error:
        errors.append(error)
