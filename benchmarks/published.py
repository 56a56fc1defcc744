"""The baselines beside their published accuracies, as docs/baselines.md describes: `python benchmarks/published.py`."""

import argparse
from typing import NamedTuple

import numpy as np

import glnpipe
from glnpipe.config.compose import Composer
from glnpipe.data.features import Features

PUBLISHED = {
    "mnist": {"ncm": 82.1, "slda": 88.0, "randumb": 98.3},
    "cifar10": {"ncm": 28.5, "slda": 41.6, "randumb": 55.6},
    "cifar100": {"ncm": 10.4, "slda": 19.0, "randumb": 28.6},
    "resnet50": {"ncm": 61.5, "ranpac": 75.5},
}
# Tried on validation data. RanDumb has the settings of its paper.
CHOICES = {
    "ncm": ["learner.unit_length=false", "learner.unit_length=true"],
    "slda": [f"learner.shrinkage={shrinkage}" for shrinkage in (0.001, 0.01, 0.1, 0.5)],
    "ranpac": [f"learner.ridge={ridge}" for ridge in (0.01, 0.1, 1)],
}
# The paper's 1e-6 and 1e-5, in units of the mean of the covariance's diagonal.
RANDUMB_RIDGE = {"mnist": 0.04, "cifar10": 0.3, "cifar100": 0.3}
ONE_PHASE = ["scenario=iid", "learner.standardise=false", "wandb.mode=disabled"]


class Data(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


def read(*overrides: str) -> Data:
    config = Composer()(list(overrides))
    features = Features(config.dataset, config.encoder)
    x, y, is_test = features.x, features.y, features.is_test
    return Data(x[~is_test], y[~is_test], x[is_test], y[is_test])


def normalised(data: Data, channels: int) -> Data:
    """Each colour channel gets a mean of 0 and a deviation of 1 over the training images."""
    colours = data.x.reshape(-1, channels)
    pixels = data.x.shape[1] // channels
    mean = np.tile(colours.mean(0, np.float64), pixels).astype(np.float32)
    deviation = np.tile(colours.std(0, np.float64), pixels).astype(np.float32)
    return data._replace(x=(data.x - mean) / deviation, x_test=(data.x_test - mean) / deviation)


def with_mirrored_copies(data: Data) -> Data:
    mirrored = data.x.reshape(-1, 32, 32, 3)[:, :, ::-1].reshape(data.x.shape)
    return data._replace(x=np.r_[data.x, mirrored], y=np.r_[data.y, data.y])


def accuracy(data: Data, learner: str, *overrides: str) -> float:
    return 100 * glnpipe.run(f"learner={learner}", *ONE_PHASE, *overrides, data=data, quiet=True).final_accuracy


def tuned(data: Data, learner: str) -> str:
    """The choice that does best on validation data."""
    scores = {choice: accuracy(data, learner, choice, "split=validation") for choice in CHOICES[learner]}
    print("  validation:", ", ".join(f"{choice} {score:.1f}" for choice, score in scores.items()))
    return max(scores, key=scores.__getitem__)


def reproduce(row: str, learner: str, cifar100: list[str], model: str) -> None:
    if row == "resnet50":
        data = read(
            *cifar100, "encoder=timm", f"encoder.model={model}", "encoder.image_size=224", "encoder.precision=auto"
        )
    elif row == "cifar100":
        data = normalised(read(*cifar100), channels=3)
    else:
        data = normalised(read(f"dataset={row}"), channels=1 if row == "mnist" else 3)
    if learner == "randumb":
        settings = ["learner.projections=25000", f"learner.ridge={RANDUMB_RIDGE[row]}"]
    else:
        settings = [tuned(data, learner)]
    if row in ("cifar10", "cifar100"):  # only now, or a validation image's mirror image would have been learned
        data = with_mirrored_copies(data)
    ours = accuracy(data, learner, *settings)
    print(f"{row}, {learner}: {ours:.1f}, published {PUBLISHED[row][learner]} ({' '.join(settings)})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--learners", nargs="+", choices=[*CHOICES, "randumb"], default=[*CHOICES, "randumb"])
    parser.add_argument("--cifar100", metavar="FOLDER", help="CIFAR-100 as image files, in place of the download")
    parser.add_argument("--model", default="resnet50.tv2_in1k", help="timm's name for the ResNet-50's weights")
    arguments = parser.parse_args()
    cifar100 = ["dataset=folder", f"dataset.path={arguments.cifar100}"] if arguments.cifar100 else ["dataset=cifar100"]
    for row in arguments.rows:
        for learner in PUBLISHED[row]:
            if learner in arguments.learners:
                reproduce(row, learner, cifar100, arguments.model)


if __name__ == "__main__":
    main()
