"""Learners from configs, and trained GLNs on disk: an .npz of plain arrays, with the config as JSON."""

import copy
import json
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from glnpipe.config.migrations import current_target
from glnpipe.config.schema import Config
from glnpipe.learners.base import Learner
from glnpipe.learners.state import Stateful
from glnpipe.support.errors import UserError
from glnpipe.support.files import atomic

if TYPE_CHECKING:
    from glnpipe.learners.gln import GLN

FILE = "model.npz"
FORMAT = 2
_GATINGS = "Halfspace", "Prototype", "Sampled", "Gaussian", "Growing"
_TRUSTED = {"glnpipe.learners.gln.GLN", *(f"glnpipe.learners.gln.gating.{name}" for name in _GATINGS)}


class Saved(NamedTuple):
    network: GLN
    config: Config
    labels: list[Any]  # what the network's labels 0, 1, ... stand for
    extra: dict[str, Any]


def make_learner(config: Config) -> Learner:
    """The untrained learner that a config describes."""
    if config.device != "auto":
        from glnpipe.support.device import resolve_device

        resolve_device(config.device)
    gating = config.gating and config.gating.build("gating")
    layers = config.model and config.model.layers
    return config.learner.build("learner", gating=gating, layers=layers, seed=config.seed, device=config.device)


def can_save(learner: Learner) -> bool:
    from glnpipe.learners.gln import GLN

    return isinstance(learner, GLN)


def save(path: Path, learner: Any, config: Config, labels: list[Any], **extra: Any) -> None:
    """Write a GLN, with the `config` that made it, what its `labels` stand for, and `extra` values for JSON."""
    _check_own_code(learner, config)
    about = {"format": FORMAT, "config": config.settings(), "labels": labels, "extra": extra}
    text = json.dumps(about, default=lambda value: np.asarray(value).tolist())
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, allow_pickle=False, about=text, **learner.state())


def _check_own_code(learner: GLN, config: Config) -> None:
    """Refuse a subclass, or a gating that declares no state, if it has changed what would not be saved."""
    from glnpipe.learners.gln import GLN

    if type(learner) is not GLN:
        untrained: Any = make_learner(config)
        untrained.build(learner.features)
        _check_saved(learner, untrained, "Name it in the class's `learned`, and start it as an array or a number.")
    if learner.network.gatings[0].learned is None:
        network = copy.copy(learner.network)
        network.build(learner.features)
        for gating, built in zip(learner.network.gatings, network.gatings, strict=True):
            _check_saved(gating, built, "Keep what a gating learns in arrays and numbers, which `build` sets first.")


def _check_saved(trained: Stateful, untrained: Stateful, remedy: str) -> None:
    from cloudpickle import dumps

    saved = {name.partition(".")[0] for name in trained.state().keys() & untrained.state().keys()}
    for name in vars(trained).keys() - saved - {"_was_unpickled"}:
        if name not in vars(untrained) or dumps(vars(trained)[name]) != dumps(vars(untrained)[name]):
            raise UserError(f"{type(trained).__name__}.{name} cannot be saved. {remedy}")


def load(path: Path, own_code: bool = False) -> Saved:
    """Read a GLN. Nothing is unpickled.

    Args:
        path: What `save` wrote, in this version or an earlier one.
        own_code: Import the gating, rule or learner that the file names, if it is not glnpipe's. That runs its code.
    """
    unreadable = f"{path} is not a model that glnpipe can load"
    try:
        with path.open("rb") as raw, np.lib.npyio.NpzFile(raw, allow_pickle=False) as file:
            state = dict(file)
        about = json.loads(str(state.pop("about")))
        if about["format"] > FORMAT:
            raise UserError(f"{path} was saved by a later glnpipe. Upgrade glnpipe to load it.")
        if not own_code and (needed := _own_code(about["config"])):
            raise UserError(
                f"{path} needs {' and '.join(needed)}, which loading would import and run. If you trust it, "
                "pass own_code=True in Python, or --allow-own-code to a command."
            )
        config = Config.parse(about["config"])
        network: Any = make_learner(config)
        network.build(int(state["features"]))
        if about["format"] == 1:
            state = _from_format_1(state, network.state())
        if state.keys() != network.state().keys():
            raise ValueError("its arrays are not those of its config")
    except UserError:
        raise
    except (ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise UserError(f"{unreadable} ({error}). Train and save the model again.") from error
    network.restore(state)
    return Saved(network, config, about["labels"], about["extra"])


def _own_code(settings: dict[str, Any]) -> list[str]:
    """The code beyond glnpipe's GLN that building the learner would import."""
    targets = [current_target(settings[group]["_target_"]) for group in ("learner", "gating") if settings.get(group)]
    return [str(name) for name in [*targets, settings["learner"].get("rule")] if name and name not in _TRUSTED]


def _from_format_1(old: dict[str, np.ndarray], untrained: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Format 1 kept a cell's memory after its weights, and wrote a region that restarts as its complement."""
    moved = {
        "inputs.discriminant": "base.discriminant",
        "inputs.": "",
        "gatings.": "network.gatings.",
        "layers.": "network.layers.",
    }
    for before, after in moved.items():
        old = {name.replace(before, after): array for name, array in old.items()}
    old["base.classes"] = np.array(len(old["heads.labels"]))
    state = {name: old.get(name, array) for name, array in untrained.items()}
    for layer in [name.removesuffix(".slots") for name in old if name.endswith(".slots")]:
        weights, slots, regions = (old[f"{layer}.{name}"] for name in ("weights", "slots", "past_regions"))
        memory = np.zeros((*slots.shape, len(weights)), np.float32)
        memory[slots >= 0] = weights[:, slots[slots >= 0], -1].T
        weights[..., -1] = 0
        width = untrained[f"{layer}.weights"].shape[2]
        state[f"{layer}.weights"], state[f"{layer}.memory"] = weights[..., :width], memory
        state[f"{layer}.past.inputs"] = old[f"{layer}.past_inputs"][..., :width].copy()
        for name in ("heads", "known", "rates"):
            state[f"{layer}.past.{name}"] = old[f"{layer}.past_{name}"]
        state[f"{layer}.past_route.regions"] = np.maximum(regions, ~regions)
        state[f"{layer}.past_route.restarts"] = regions < 0
    return state
