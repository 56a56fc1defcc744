"""The thesis's learner on a GPU, beside the same machine's cores: `python benchmarks/gpu.py [runs] [sweeps]`."""

import argparse
import contextlib
import statistics
import tempfile

from threadpoolctl import threadpool_limits
from timing import timed

import glnpipe
from glnpipe.learners.gln.fast.points import shared_answers
from glnpipe.support.machine import cores

SEEDS = range(5)
SWEEP = "sweep thesis sweep.trials=100 sweep.prune=null sweep.confirm=0 wandb.mode=disabled"


def learning(gpu: bool, threads: int) -> str:
    """The median seconds of learning and scoring, and each seed's accuracy. An untimed run compiles the kernels."""
    results = []
    with threadpool_limits(threads):
        for seed in [max(SEEDS) + 1, *SEEDS]:
            shared_answers.clear()
            overrides = "experiment=thesis", f"learner.gpu={gpu}", f"seed={seed}", "wandb.mode=disabled"
            results.append(glnpipe.run(*overrides, quiet=True))
    seconds = statistics.median(result.seconds["learn"] + result.seconds["score"] for result in results[1:])
    return f"{seconds:.2f} | {' '.join(f'{100 * result.final_accuracy:.1f}' for result in results[1:])}"


def runs() -> None:
    print("| Cells on | Threads | Learning and scoring, s | Accuracy by seed |\n|---|--:|--:|---|")
    for gpu in (False, True):
        for threads in sorted({2, cores() // 2, cores()}):
            print(f"| {'GPU' if gpu else 'CPU'} | {threads} | {learning(gpu, threads)} |", flush=True)
    for gpu in (False, True):
        command = f"run experiment=thesis wandb.mode=disabled learner.gpu={gpu}"
        print(f"glnpipe {command}: {statistics.median(timed(command).seconds for _ in range(3)):.1f} s", flush=True)


def sweeps() -> None:
    for gpu, workers in ((True, 1), (True, 4), (False, cores())):
        command = f"{SWEEP} learner.gpu={gpu} sweep.workers={workers}"
        print(f"glnpipe {command}: {timed(command).seconds:.0f} s", flush=True)


if __name__ == "__main__":
    parts = {"runs": runs, "sweeps": sweeps}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    chosen = parser.parse_args().parts or parts
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in chosen:
            parts[name]()
