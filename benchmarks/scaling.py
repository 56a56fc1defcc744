"""How time grows, on synthetic features: `python benchmarks/scaling.py [learners] [options] [commands] ...`."""

import argparse
import contextlib
import os
import tempfile
import time

import numpy as np
from timing import timed

import glnpipe
from glnpipe.learners.gln.fast.points import shared_answers

LEARNERS = (
    "gln",
    "gln_thesis",
    "ncm",
    "slda",
    "fecam",
    "ranpac",
    "randumb",
    "knn",
    "replay",
    "er_ace",
    "ewc",
    "cumulative",
)
OPTIONS = [
    *(f"scenario={name}" for name in ("iid", "ci", "cir1", "cir_slots", "blurry", "split", "permuted", "cir_sampled")),
    *(f"model=small gating={name}" for name in ("halfspace", "prototype", "sampled", "gaussian", "growing")),
    "scenario=ci scenario.imbalance=100",
    "novelty=true",
    "score_every=1000",
]
SEARCH = "sweep.trials=4 sweep.confirm=2"
COMMANDS = {  # each may use the output of an earlier one
    "run": "run {data} keep_model=true output={out}/run",
    "predict": "predict {out}/run {path}",
    "encode": "encode {data} output={out}/features.npz",
    "grid": "run -m {data} learner=slda,knn,fecam scenario=cir_slots,blurry output={out}/grid",
    "sweep": f"sweep quickstart {{data}} {SEARCH} output={{out}}/sweep",
    "compare": f"compare ncm slda er_ace {{data}} scenario=ci,blurry {SEARCH} output={{out}}/table",
    "report": "report {out}/table",
}


def data(samples: int = 10_000, classes: int = 10, features: int = 512) -> list[str]:
    rng = np.random.default_rng(0)
    y = np.arange(samples) % classes
    x = 0.1 * rng.normal(size=(classes, features))[y] + rng.normal(size=(samples, features))
    np.savez(path := f"{samples}-{classes}-{features}.npz", x_train=x.astype(np.float32), y_train=y)
    return ["dataset=arrays", f"dataset.path={path}"]


def seconds(*overrides: str) -> float:
    glnpipe.run(
        *overrides, "wandb.mode=disabled", "scenario.phases=1", "scenario.per_class=99", "seed=1", quiet=True
    )  # warm up
    shared_answers.clear()
    spent = glnpipe.run(*overrides, "wandb.mode=disabled", quiet=True).seconds
    return spent["learn"] + spent["score"] + spent.get("novelty", 0)


def milliseconds_a_sample(model: glnpipe.GLNClassifier, x: np.ndarray, y: np.ndarray, *calls: str) -> float:
    """Hand each sample on its own to the `calls`, which are "predict", "partial_fit" or both."""
    start = time.perf_counter()
    for t in range(len(x)):
        if "predict" in calls:
            model.predict(x[t : t + 1])
        if "partial_fit" in calls:
            model.partial_fit(x[t : t + 1], y[t : t + 1])
    return 1000 * (time.perf_counter() - start) / len(x)


def sizes() -> dict[str, list[str]]:
    many_classes = [*data(classes=100), "scenario.initial_classes=20", "scenario.increment=10"]
    return {
        "10 times the samples": data(samples=100_000),
        "10 times the classes": many_classes,
        "4 times the features": data(features=2048),
    }


def learners() -> None:
    """Seconds of the small run, and the factor by which a larger one takes longer."""
    small, larger = data(), sizes()
    print(f"| Learner | Seconds | {' | '.join(larger)} |\n|---{'|--:' * (len(larger) + 1)}|")
    for name in LEARNERS:
        unit = seconds(*small, f"learner={name}")
        ratios = [f"{seconds(*overrides, f'learner={name}') / unit:.1f}" for overrides in larger.values()]
        print(f"| {name} | {unit:.2f} | {' | '.join(ratios)} |", flush=True)


def options() -> None:
    """The same for the default GLN with one option changed."""
    small, large = data(), data(samples=100_000)
    print("| Option | Seconds | 10 times the samples |\n|---|--:|--:|")
    for option in OPTIONS:
        unit = seconds(*small, *option.split())
        print(f"| {option} | {unit:.2f} | {seconds(*large, *option.split()) / unit:.1f} |", flush=True)


def commands() -> None:
    """The same for whole commands."""
    sizes = {"small": data(), "large": data(samples=100_000)}
    timed(f"run -m {' '.join(data(5000))} learner=gln,slda,ncm output=warm")  # compiles the kernels
    print("| Command | Seconds | 10 times the samples |\n|---|--:|--:|")
    for name, command in COMMANDS.items():
        small, large = (
            timed(command.format(data=" ".join(overrides), path=overrides[-1].partition("=")[2], out=size))
            for size, overrides in sizes.items()
        )
        print(f"| {name} | {small.seconds:.1f} | {large.seconds / small.seconds:.1f} |", flush=True)


def phases() -> None:
    """Whole commands on a long stream, where writing and printing the progress could cost more than the learning."""
    stream = "run learner=ncm scenario=cir_sampled scenario.phase_size=10 scenario.return_probability=1"
    _, short, long = (timed(f"{stream} scenario.total_phases={count}").seconds for count in (20, 200, 2000))
    print(f"200 phases take {short:.1f} s, and ten times as many take {long / short:.1f} times as long.")


def single_samples() -> None:
    x, y = np.random.default_rng(0).normal(size=(4500, 512)), np.arange(4500) % 10
    for name in ("gln", "gln_thesis"):
        model = glnpipe.GLNClassifier(name).fit(x[:3000], y[:3000])
        learning = milliseconds_a_sample(model, x[3000:3500], y[3000:3500], "partial_fit")
        predicting = milliseconds_a_sample(model, x[3500:4000], y[3500:4000], "predict")
        both = milliseconds_a_sample(model, x[4000:], y[4000:], "predict", "partial_fit")
        print(f"{name}, ms for a sample: partial_fit {learning:.2f}, predict {predicting:.2f}, in turns {both:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (learners, options, commands, phases, single_samples)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    chosen = parser.parse_args().parts or parts
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["GLNPIPE_CACHE"] = scratch
        for name in chosen:
            parts[name]()
