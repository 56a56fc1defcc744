"""How time grows, on synthetic features and against one small run: `python benchmarks/scaling.py`."""

import contextlib
import os
import tempfile
import time

import numpy as np

import glnpipe
from glnpipe.learners.gln.fast.points import shared_answers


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
    return spent["learn"] + spent["score"]


def one_at_a_time(learner: str) -> tuple[float, float]:
    """Milliseconds for `partial_fit` and for `predict` of a single sample."""
    x, y = np.random.default_rng(0).normal(size=(2500, 512)), np.arange(2500) % 10
    model, times = glnpipe.GLNClassifier(learner).fit(x[:2000], y[:2000]), []
    for call in (model.partial_fit, lambda sample, _: model.predict(sample)):
        start = time.perf_counter()
        for t in range(2000, 2500):
            call(x[t : t + 1], y[t : t + 1])
        times.append((time.perf_counter() - start) * 2)
    return times[0], times[1]


def main() -> None:
    small = data()
    cases = {
        "10 times the samples": data(samples=100_000),
        "10 times the classes, 10 to a phase": [
            *data(classes=100),
            "scenario.initial_classes=20",
            "scenario.increment=10",
        ],
        "4 times the features": data(features=2048),
        "4 times the neurons": [*small, "model.layers=[128,1]"],
    }
    options = [
        "model=deep",
        *(f"gating={name}" for name in ("halfspace", "prototype", "sampled", "gaussian", "growing")),
    ]
    options += [f"scenario={name}" for name in ("ci", "cir1", "iid", "split", "permuted")]
    cases |= {option: [*small, option] for option in options}
    learners = {name: [f"learner={name}", "model=small"] for name in ("gln", "gln_thesis")}
    units = [seconds(*small, *learner) for learner in learners.values()]
    print(f"| Change | gln ({units[0]:.2f} s) | gln_thesis ({units[1]:.2f} s) |\n|---|--:|--:|")
    for name, overrides in cases.items():
        ratios = [seconds(*learner, *overrides) / unit for learner, unit in zip(learners.values(), units, strict=True)]
        print(f"| {name} | {ratios[0]:.1f} | {ratios[1]:.1f} |", flush=True)
    for name in ("ncm", "slda", "naive", "frozen", "cumulative", "replay", "ewc"):
        print(f"learner={name}: {seconds(*small, f'learner={name}') / units[0]:.2f} of gln's time")
    for name in learners:
        print("{}, one sample a call: partial_fit {:.2f} ms, predict {:.2f} ms".format(name, *one_at_a_time(name)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["GLNPIPE_CACHE"] = scratch
        main()
