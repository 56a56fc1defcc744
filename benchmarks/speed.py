"""The speed goals, beside a per-sample PyTorch loop timed just before each: `python benchmarks/speed.py [JOB ...]`.

Results go to a new directory under outputs/. Features are encoded, and kernels compiled, before timing.
Short jobs are repeated, and give their median and range.
"""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from timing import Usage, finish_times, timed


def further_trial() -> Usage:
    fixed, root = "gating.prototypes=50 model.layers=[100,1] sweep.prune=null sweep.confirm=0", f"further-{new_seed()}"
    usage = timed(f"sweep thesis {fixed} sweep.trials=4 output={root}")
    return Usage(statistics.median(b - a for a, b in pairwise(finish_times(root))), usage.gigabytes)


def new_seed() -> int:
    return int(time.time())


class Job(NamedTuple):
    measure: Callable[[], Usage]
    goal: str
    repeats: int = 1


JOBS = {  # the goals were set for a slower loop than baseline.py; docs/speed.md compares the two
    "help": Job(lambda: timed("--help"), "1 s"),
    "error": Job(lambda: timed("run experiment=thesis learner.lr=-1", fails=True), "2 s"),
    "run": Job(lambda: timed(f"run experiment=thesis seed={new_seed()}"), "B/15, 2 GB", 5),
    "best": Job(lambda: timed(f"run experiment=best seed={new_seed()}"), "as run", 5),
    "trial": Job(further_trial, "B/40", 5),
    "sweep": Job(lambda: timed("sweep thesis sweep.trials=100"), "2.8 B"),
    "reproduce": Job(lambda: timed("reproduce 4.2 4.3 4.4 4.5"), "1.2 B"),
    "prototypes": Job(lambda: timed("run experiment=thesis gating.prototypes=5000"), "4 B, 6 GB"),
}


def in_units_of_b(ratio: float) -> str:
    return f"{ratio:.2f} B" if ratio > 0.5 else f"B/{1 / ratio:.1f}"


def main(names: list[str]) -> None:
    baseline = Path(__file__).resolve().with_name("baseline.py")
    directory = Path("outputs", f"speed-{time.strftime('%Y%m%d-%H%M%S')}")
    directory.mkdir(parents=True)
    with contextlib.chdir(directory):
        timed(
            "run -m experiment=thesis learner=gln,gln_thesis encoder=resnet50_block3,resnet50_block4 scenario.phases=2"
        )
        print("| Job | Seconds | GB | B | Ratio | Goal |\n|---|--:|--:|--:|--:|--:|")
        for name in names:
            job = JOBS[name]
            pairs = [
                (float(subprocess.check_output([sys.executable, baseline])), job.measure()) for _ in range(job.repeats)
            ]
            ratios = sorted(usage.seconds / b for b, usage in pairs)
            ratio = "" if job.goal.endswith(" s") else in_units_of_b(statistics.median(ratios))
            if job.repeats > 1:
                ratio += f" ({in_units_of_b(ratios[-1])} to {in_units_of_b(ratios[0])})"
            b, seconds, gigabytes = map(statistics.median, zip(*((b, *usage) for b, usage in pairs), strict=True))
            print(f"| {name} | {seconds:.1f} | {gigabytes:.1f} | {b:.0f} | {ratio} | {job.goal} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(JOBS))
