"""Times whole commands on CIFAR-10: `python benchmarks/speed.py [--against COMMIT] [JOB ...]`.

Each job is timed beside a per-sample PyTorch loop and, if a commit is given, beside that version of glnpipe. The
versions take turns, and a repeated job gives its median. Features are encoded, and kernels compiled, before timing.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from timing import ROOT, Usage, finish_times, timed

WARM_UP = "run -m experiment=thesis learner=gln,gln_thesis encoder=resnet50_block3,resnet50_block4 scenario.phases=2"


def further_trial(version: Path) -> Usage:
    fixed = "gating.prototypes=50 model.layers=[100,1] sweep.prune=null sweep.confirm=0"
    usage = timed(f"sweep thesis {fixed} sweep.trials=4 output=trials", version)
    return Usage(statistics.median(b - a for a, b in pairwise(finish_times("trials"))), usage.gigabytes)


class Job(NamedTuple):
    measure: Callable[[Path], Usage]
    repeats: int = 1
    thesis_runs: int = 0  # that the loop would make in its place


JOBS = {
    "help": Job(lambda version: timed("--help", version), 5),
    "error": Job(lambda version: timed("run experiment=thesis learner.lr=-1", version, fails=True), 3),
    "run": Job(lambda version: timed("run experiment=thesis", version), 3, thesis_runs=1),
    "best": Job(lambda version: timed("run experiment=best", version), 3),
    "trial": Job(further_trial, thesis_runs=1),
    "sweep": Job(lambda version: timed("sweep thesis sweep.trials=100", version), thesis_runs=100),
    "reproduce": Job(lambda version: timed("reproduce 4.2 4.3 4.4 4.5", version)),
    "prototypes": Job(lambda version: timed("run experiment=thesis gating.prototypes=5000", version)),
}


def in_a_new_directory(measure: Callable[[Path], Usage], version: Path) -> Usage:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        return measure(version)


def main(names: list[str], versions: dict[str, Path]) -> None:
    for version in versions.values():
        in_a_new_directory(lambda version: timed(WARM_UP, version), version)
    loop = float(subprocess.check_output([sys.executable, ROOT / "benchmarks" / "baseline.py"]))
    print(f"The PyTorch loop needs {loop:.0f} s for one thesis run.\n")
    header = ["Job", *(f"Seconds, {name}" for name in versions), "GB", "Speed-up over the loop"]
    print(f"| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for name in names:
        job = JOBS[name]
        rounds = [[in_a_new_directory(job.measure, path) for path in versions.values()] for _ in range(job.repeats)]
        seconds = [statistics.median(usage.seconds for usage in usages) for usages in zip(*rounds, strict=True)]
        speed_up = f"{job.thesis_runs * loop / seconds[0]:.0f}" if job.thesis_runs else ""
        cells = [name, *(f"{value:.2f}" for value in seconds), f"{rounds[0][0].gigabytes:.1f}", speed_up]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--against", metavar="COMMIT")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"there is no job {min(unknown)}")
    with tempfile.TemporaryDirectory() as other:
        versions = {"now": ROOT}
        if arguments.against:
            archive = subprocess.check_output(["git", "archive", arguments.against], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", other], input=archive, check=True)
            versions[arguments.against] = Path(other)
        main(arguments.jobs or list(JOBS), versions)
