"""The speed goals, beside a per-sample PyTorch loop timed just before each: `python benchmarks/speed.py [JOB ...]`.

Results go to a new directory under outputs/. Features are encoded, and kernels compiled, before timing.
"""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from timing import Usage, finish_times, timed


def further_trial() -> Usage:
    fixed = "gating.prototypes=50 model.layers=[100,1] sweep.prune=null sweep.confirm=0"
    usage = timed(f"sweep thesis {fixed} sweep.trials=6 output=further")
    return Usage(statistics.median(b - a for a, b in pairwise(finish_times("further"))), usage.gigabytes)


# Each job, and its goal as a multiple of B.
JOBS: dict[str, tuple[Callable[[], Usage], float | None]] = {
    "help": (lambda: timed("--help"), None),
    "error": (lambda: timed("run experiment=thesis learner.lr=-1", fails=True), None),
    "run": (lambda: timed(f"run experiment=thesis seed={int(time.time())}"), 1 / 15),
    "best": (lambda: timed(f"run experiment=best seed={int(time.time())}"), None),
    "trial": (further_trial, 1 / 40),
    "sweep": (lambda: timed("sweep thesis sweep.trials=100"), 2.8),
    "reproduce": (lambda: timed("reproduce 4.2 4.3 4.4 4.5"), 1.2),
    "prototypes": (lambda: timed("run experiment=thesis gating.prototypes=5000"), 4),
}


def main(names: list[str]) -> None:
    baseline = Path(__file__).resolve().with_name("baseline.py")
    directory = Path("outputs", f"speed-{time.strftime('%Y%m%d-%H%M%S')}")
    directory.mkdir(parents=True)
    with contextlib.chdir(directory):
        timed(
            "run -m experiment=thesis learner=gln,gln_thesis encoder=resnet50_block3,resnet50_block4 scenario.phases=1"
        )
        print("| Job | Seconds | GB | B | Seconds / B | Goal |\n|---|--:|--:|--:|--:|--:|")
        for name in names:
            job, goal = JOBS[name]
            b = float(subprocess.check_output([sys.executable, baseline]))
            seconds, gigabytes = job()
            row = f"{seconds:.1f} | {gigabytes:.1f} | {b:.0f} | {seconds / b:.3f} | {f'{goal:.3f}' if goal else ''}"
            print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(JOBS))
