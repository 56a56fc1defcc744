"""Times whole commands: `python benchmarks/speed.py [--against COMMIT [--python PATH]] [--cifar100 PATH] [JOB ...]`.

Each job is timed beside a per-sample PyTorch loop and, if a commit is given, beside that version of glnpipe. The
versions take turns, and a repeated job gives its median. Features are encoded, and kernels compiled, before timing.

Version 0.1.0 needs Python 3.11 to 3.13, so give it an environment of its own:

    python3.13 -m venv ../former
    ../former/bin/pip install "glnpipe[dev] @ git+file://$PWD@81cfaf5"
    python benchmarks/speed.py --against 81cfaf5 --python ../former/bin/python
"""

import argparse
import contextlib
import functools
import json
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import NOW, ROOT, Usage, Version, finish_times, timed, timed_process

WARM_UP = "run -m experiment=thesis learner=gln,gln_thesis encoder=resnet50_block3,resnet50_block4 scenario.phases=2"


def further_trial(version: Version) -> Usage:
    fixed = "gating.prototypes=50 model.layers=[100,1] sweep.prune=null sweep.confirm=0"
    usage = timed(f"sweep thesis {fixed} sweep.trials=4 output=trials", version)
    return Usage(statistics.median(b - a for a, b in pairwise(finish_times("trials"))), usage.gigabytes)


def one_run(overrides: str, version: Version) -> Usage:
    """The default GLN, with classes that come one after another. An untimed first phase encodes the features."""
    timed(f"run scenario=ci {overrides} scenario.phases=1", version)
    usage = timed(f"run scenario=ci {overrides} output=run", version)
    result = json.loads(Path("run/result.json").read_text())
    return usage._replace(remark=f"{result['seconds']['score']:.1f} s scoring, accuracy {result['final_accuracy']:.1%}")


def cifar100(path: Path | None, version: Version) -> Usage:
    """Block 3 in ten phases, from a folder of images or an .npz of their features."""
    if path is None:
        return Usage(np.nan, np.nan, "needs --cifar100")
    source = "dataset=folder encoder=resnet50_block3" if path.is_dir() else "dataset=arrays"
    phases = "scenario.initial_classes=10 scenario.increment=10"
    return one_run(f"{source} dataset.path={shlex.quote(json.dumps(str(path)))} {phases}", version)


def many_classes(version: Version) -> Usage:
    """200 Gaussian classes, one to a phase, with 512 features. Each has 50 samples to learn and 30 to score."""
    rng = np.random.default_rng(0)
    y = np.arange(200 * 80) % 200
    x = (0.25 * rng.normal(size=(200, 512))[y] + rng.normal(size=(len(y), 512))).astype(np.float32)
    np.savez("classes.npz", x_train=x[:10_000], y_train=y[:10_000], x_test=x[10_000:], y_test=y[10_000:])
    return one_run("dataset=arrays dataset.path=classes.npz", version)


def make_test(version: Version) -> Usage:
    """With the packages of the version's Python, in place of a new environment."""
    options = ["-C", str(version.folder), "--assume-old=install", f"BIN={version.python.parent}"]
    return timed_process(["make", *options, "test"], version)


class Job(NamedTuple):
    measure: Callable[[Version], Usage]
    repeats: int = 1
    thesis_runs: int = 0  # that the loop would make in its place


def jobs(cifar100_path: Path | None = None) -> dict[str, Job]:
    return {
        "help": Job(lambda version: timed("--help", version), 5),
        "error": Job(lambda version: timed("run experiment=thesis learner.lr=-1", version, fails=True), 3),
        "run": Job(lambda version: timed("run experiment=thesis", version), 3, thesis_runs=1),
        "best": Job(lambda version: timed("run experiment=best", version), 3),
        "trial": Job(further_trial, 3, thesis_runs=1),
        "cifar100": Job(functools.partial(cifar100, cifar100_path), 3),
        "classes": Job(many_classes),
        "grid": Job(lambda version: timed("run -m experiment=thesis model=small seed=0,1,2,3", version)),
        "table": Job(lambda version: timed("reproduce 4.5", version)),
        "sweep": Job(lambda version: timed("sweep thesis sweep.trials=100", version), thesis_runs=100),
        "reproduce": Job(lambda version: timed("reproduce 4.2 4.3 4.4 4.5", version)),
        "prototypes": Job(lambda version: timed("run experiment=thesis gating.prototypes=5000", version)),
        "tests": Job(make_test),
    }


def in_a_new_directory(measure: Callable[[Version], Usage], version: Version) -> Usage:
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        return measure(version)


def main(chosen: dict[str, Job], versions: dict[str, Version]) -> None:
    for version in versions.values():
        in_a_new_directory(lambda version: timed(WARM_UP, version), version)
    loop = float(subprocess.check_output([sys.executable, ROOT / "benchmarks" / "baseline.py"]))
    print(f"The PyTorch loop needs {loop:.0f} s for one thesis run.\n")
    header = ["Job", *(f"Seconds, {name}" for name in versions), "GB", "Speed-up over the loop", "Remarks"]
    print(f"| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for name, job in chosen.items():
        rounds = [[in_a_new_directory(job.measure, each) for each in versions.values()] for _ in range(job.repeats)]
        seconds = [statistics.median(usage.seconds for usage in usages) for usages in zip(*rounds, strict=True)]
        speed_up = f"{job.thesis_runs * loop / seconds[0]:.0f}" if job.thesis_runs else ""
        remarks = [f"{label}: {usage.remark}" for label, usage in zip(versions, rounds[0], strict=True) if usage.remark]
        cells = [
            name,
            *(f"{value:.2f}" for value in seconds),
            f"{rounds[0][0].gigabytes:.1f}",
            speed_up,
            "; ".join(remarks),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(jobs()))
    parser.add_argument("--against", metavar="COMMIT", help="also time this version")
    parser.add_argument("--python", metavar="PATH", help="the Python that runs that version; by default this one")
    parser.add_argument("--cifar100", metavar="PATH", type=lambda text: Path(text).resolve(), help=cifar100.__doc__)
    arguments = parser.parse_args()
    known = jobs(arguments.cifar100)
    if arguments.cifar100 and not arguments.cifar100.exists():
        parser.error(f"there is no {arguments.cifar100}")
    if arguments.python and not arguments.against:
        parser.error("--python needs --against")
    if not (python := shutil.which(arguments.python or sys.executable)):
        parser.error(f"there is no program {arguments.python}")
    if unknown := set(arguments.jobs) - set(known):
        parser.error(f"there is no job {min(unknown)}")
    with tempfile.TemporaryDirectory() as other:
        versions = {"now": NOW}
        if arguments.against:
            archive = subprocess.check_output(["git", "archive", arguments.against], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", other], input=archive, check=True)
            versions[arguments.against] = Version(Path(other), Path(python).absolute())  # resolving would leave a venv
        main({name: known[name] for name in arguments.jobs or known}, versions)
