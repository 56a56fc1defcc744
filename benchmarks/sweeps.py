"""The sweep machinery under load, on the digits: `python benchmarks/sweeps.py [kills|busy|overhead ...]`."""

import contextlib
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import pandas as pd
import psutil
from timing import GLNPIPE, finish_times, timed

import glnpipe
from glnpipe.results.storage import Manifest, open_study


def start(command: str) -> subprocess.Popen:
    return subprocess.Popen(
        [*GLNPIPE, *command.split()], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )


def wait_for(trial: str, process: subprocess.Popen) -> None:
    while not Path(trial).exists() and process.poll() is None:
        time.sleep(0.05)


def kills(count: int = 24, trials: int = 200) -> None:
    """Kill the driver, its whole group or a worker at random moments, and check the record."""
    rng, command = random.Random(0), f"sweep quickstart sweep.trials={trials} sweep.workers=2 output=kills"
    process = start(command)
    for done, number in enumerate(sorted(rng.sample(range(trials * 4 // 5), count))):
        wait_for(f"kills/trials/{number:04}", process)
        time.sleep(rng.uniform(0, 0.5))
        if process.poll() is not None:
            sys.exit(f"The sweep ended after {done} kills, with code {process.returncode}.")
        workers = [
            child for child in psutil.Process(process.pid).children() if "search.workers" in str(child.cmdline())
        ]
        if done % 3 == 2 and workers:
            rng.choice(workers).kill()
        else:
            rng.choice([os.kill, os.killpg])(
                process.pid, rng.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
            )
            process.wait()
            process = start(command)
    assert process.wait() == 0
    table, results = pd.read_csv("kills/trials.csv"), glnpipe.load_results("kills/trials")
    study = open_study(Path("kills"), Manifest.read(Path("kills"))).trials
    assert list(table.number) == list(results.trial) == [trial.number for trial in study] == list(range(trials))
    assert (
        list(table.state)
        == [trial.state.name for trial in study]
        == [state.upper().replace("FAILED", "FAIL") for state in results.state]
    )
    assert list(results.final_accuracy.fillna(-1)) == [trial.value or -1 for trial in study]
    runs = len(list(Path("kills/wandb").glob("offline-run-*")))
    print(f"kills: {count}; trials {table.state.value_counts().to_dict()}; {runs} W&B runs with 3 confirmations")


def busy() -> None:
    sizes = "model.layers=[32,1],[200,100,1],[1000,500,500,1] gating=sampled gating.prototypes=8"
    timed(f"sweep quickstart {sizes} sweep.sampler=random sweep.trials=30 sweep.workers=2 sweep.confirm=0 output=busy")
    ends, seconds = finish_times("busy"), glnpipe.load_results("busy/trials").filter(like="seconds.").sum(axis=1)
    span = max(ends) - min(end - spent for end, spent in zip(ends, seconds, strict=True))
    print(
        f"busy: 2 workers learn or score {seconds.sum() / span / 2:.0%} of the time; "
        f"trials take {seconds.min():.2f} to {seconds.max():.2f} s"
    )


def overhead() -> None:
    """The random sampler takes next to no time, so what a trial adds to learning and scoring is the pipeline's."""
    process = start(
        "sweep quickstart model.layers=[4,1] sweep.sampler=random sweep.trials=1025 sweep.confirm=0 output=long"
    )
    memory = {}
    for number in (50, 1000):
        wait_for(f"long/trials/{number:04}", process)
        driver = psutil.Process(process.pid)
        memory[number] = sum(each.memory_info().rss for each in [driver, *driver.children()]) / 1e6
    assert process.wait() == 0
    seconds = glnpipe.load_results("long/trials").filter(like="seconds.").sum(axis=1)
    added = [b - a - spent for (a, b), spent in zip(pairwise(finish_times("long")), seconds[1:], strict=True)]
    for number, megabytes in memory.items():
        print(
            f"overhead: {statistics.mean(added[number - 20 : number + 20]):.3f} s around trial {number}; "
            f"{megabytes:.0f} MB in all"
        )
    print(
        f"report of 1,025 trials: {timed('report long').seconds:.1f} s, "
        f"{Path('long/report.html').stat().st_size / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell would have children ignore it
    jobs = {job.__name__: job for job in (kills, busy, overhead)}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        timed("sweep quickstart output=warm")
        for name in sys.argv[1:] or jobs:
            jobs[name]()
