"""Learners from configs, and trained GLNs on disk: an .npz of plain arrays, with the config as JSON."""

import json
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from glnpipe.config.schema import Config
from glnpipe.learners.base import Learner, restore
from glnpipe.support.errors import UserError
from glnpipe.support.files import atomic

if TYPE_CHECKING:
    from glnpipe.learners.gln import GLN

FILE = "model.npz"
_TRUSTED = {
    f"glnpipe.learners.gln.{name}"
    for name in (
        "GLN",
        "gating.Halfspace",
        "gating.Prototype",
        "adaptive.Sampled",
        "adaptive.Gaussian",
        "adaptive.Growing",
    )
}


class Saved(NamedTuple):
    network: "GLN"
    config: Config
    labels: list[Any]  # what the network's labels 0, 1, ... stand for
    extra: dict[str, Any]


def make_learner(config: Config) -> Learner:
    if config.device != "auto":
        from glnpipe.support.device import resolve_device

        resolve_device(config.device)
    gating = config.gating and config.gating.build("gating")
    layers = config.model and config.model.layers
    return config.learner.build("learner", gating=gating, layers=layers, seed=config.seed, device=config.device)


def can_save(learner: Learner) -> bool:
    from glnpipe.learners.gln import GLN

    return isinstance(learner, GLN)


def save(path: Path, learner: Learner, config: Config, labels: list[Any], **extra: Any) -> None:
    about = {"format": 1, "config": config.settings(), "labels": labels, "extra": extra}
    text = json.dumps(about, default=lambda value: np.asarray(value).tolist())
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, about=text, **learner.state())


def load(path: Path) -> Saved:
    """Nothing is unpickled, and no code but glnpipe's own GLN is imported on a file's word."""
    try:
        with path.open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
            state = dict(file)
        about = json.loads(str(state.pop("about")))
        for section in filter(None, map(about["config"].get, ("learner", "gating"))):
            if section["_target_"] not in _TRUSTED:
                raise ValueError(f"it needs {section['_target_']}")
        config = Config.parse(about["config"])
        network: Any = make_learner(config)
        network.build(int(state["features"]))
        if set(state) != set(network.state()):
            raise ValueError("its arrays are not those of its config")
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is not a model that glnpipe can load ({error}). Save the model again.") from error
    restore(network, state)
    return Saved(network, config, about["labels"], about["extra"])
