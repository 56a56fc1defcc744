"""Searches that were written for other tools, as our own sweep files: Hydra's Optuna sweeper, and W&B's sweeps."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig, OmegaConf

from glnpipe.config.files import SearchFile, read_yaml
from glnpipe.config.overrides import AsTyped, forgiving, from_mapping, parse, render
from glnpipe.support.console import err
from glnpipe.support.errors import UserError, choose_from

_SAMPLERS = {"TPESampler": "tpe", "MOTPESampler": "tpe", "RandomSampler": "random", "GridSampler": "grid"}
_METHODS = {"bayes": "tpe", "random": "random", "grid": "grid"}
_ALTERNATIVES = {
    "storage": "set GLNPIPE_STORAGE",
    "study_name": "set output",
    "early_terminate": "set sweep.prune",
    "project": "set wandb.project",
    "entity": "set wandb.entity",
}


def _name_ignored(settings: dict[str, Any], where: str) -> None:
    for key, value in settings.items():
        if value is not None:
            alternative = f"; {_ALTERNATIVES[key]} instead" if key in _ALTERNATIVES else ""
            err.print(f"Warning: {where}{key} has no counterpart here, and is ignored{alternative}.")


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _objective(name: Any) -> str:
    """W&B's curve `accuracy` ends in the final accuracy."""
    return "final_accuracy" if name == "accuracy" else name


def from_hydra_sweeper(config: DictConfig) -> list[str]:
    """The overrides that mean what `hydra.sweeper` and `optimized_metric` say; those with several values included."""
    sweeper: Any = OmegaConf.to_container(config.hydra.sweeper, resolve=True)
    sweeper.pop("_target_", None)
    sampler = sweeper.pop("sampler", None) or {}
    kind = sampler.pop("_target_", "TPESampler").rpartition(".")[2]
    if kind not in _SAMPLERS:
        raise UserError(f"Optuna's {kind} has no counterpart here. Use hydra/sweeper/sampler=tpe, random or grid.")
    if sweeper.pop("custom_search_space", None):
        raise UserError("hydra.sweeper.custom_search_space has no counterpart here. Use `when` in a sweep file.")
    metric, direction = config.get("optimized_metric"), sweeper.pop("direction", None)
    settings = {
        "sweep.trials": sweeper.pop("n_trials", None),
        "sweep.workers": sweeper.pop("n_jobs", None),
        "sweep.sampler": None if kind == "TPESampler" else _SAMPLERS[kind],
        "sweep.seed": sampler.pop("seed", None),
        "sweep.random_trials": sampler.pop("n_startup_trials", None),
        "sweep.objectives": metric and list(map(_objective, [metric] if isinstance(metric, str) else metric)),
        "++sweep.directions": [direction] if isinstance(direction, str) else direction,
    }
    params = [
        forgiving(f"{key}={value if isinstance(value, str) else render(value)}")
        for key, value in (sweeper.pop("params", None) or {}).items()
    ]
    if sweeper.pop("search_space", None):
        raise UserError(
            "hydra.sweeper.search_space is Hydra's older form. Write the ranges under hydra.sweeper.params."
        )
    _name_ignored(sweeper, "hydra.sweeper.")
    _name_ignored(sampler, "hydra.sweeper.sampler.")
    return [*from_mapping(_given(settings)), *params]


def with_its_end(override: str) -> str:
    """Hydra's Optuna sweeper takes a `range` to include its end, though a grid and our own sweep files do not."""
    if not parse(override).is_range_sweep():
        return override
    steps: Any = parse(override).value()
    is_whole = all(isinstance(number, int) for number in (steps.start, steps.stop, steps.step))
    stop = steps.stop + 1 if is_whole else steps.stop + steps.step / 1000
    return f"{override.partition('=')[0]}=range({steps.start},{stop},{steps.step})"


def read_search(path: Path) -> SearchFile:
    """A sweep file of ours, or one of W&B's."""
    values = read_yaml(path, numbers_as_typed=True)
    return SearchFile.checked(_from_wandb(values, path) if "parameters" in values else values, path)


def _from_wandb(sweep: dict[str, Any], path: Path) -> dict[str, Any]:
    method, metric = str(sweep.pop("method", "bayes")), sweep.pop("metric", None) or {}
    if method not in _METHODS:
        raise UserError(f"{path}: there is no method {method}. {choose_from(method, _METHODS)}")
    if not isinstance(metric, dict):
        raise UserError(f"{path}: write the metric as {{name: final_accuracy, goal: maximize}}.")
    name, goal = metric.pop("name", None), metric.pop("goal", None)
    config = {
        "sweep.sampler": _METHODS[method],
        "sweep.trials": sweep.pop("run_cap", 100_000 if method == "grid" else None),
        "sweep.objectives": name and [_objective(name)],
        "++sweep.directions": goal and [goal],
        "wandb.project": sweep.pop("project", None),
        "wandb.entity": sweep.pop("entity", None),
    }
    config = _given(config)
    space: dict[str, Any] = {}
    for key, parameter in _leaves(sweep.pop("parameters"), path).items():
        try:
            if "value" in parameter:
                config[key] = parameter["value"]
            elif "values" in parameter and len(parameter["values"]) == 1:
                config[key] = parameter["values"][0]
            elif "values" in parameter:
                space[key] = list(parameter["values"])
                _name_ignored({"probabilities": parameter.get("probabilities")}, f"{path}: {key}.")
            else:
                space[key] = _range(parameter)
        except (KeyError, TypeError, ValueError, ArithmeticError) as error:
            problem = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise UserError(f"{path}: cannot search {key} ({problem}). Give values, or a min and a max.") from error
    _name_ignored(sweep, f"{path}: ")
    _name_ignored(metric, f"{path}: metric.")
    return {"config": config, "space": space}


def _leaves(parameters: Any, path: Path, prefix: str = "") -> dict[str, dict[str, Any]]:
    """Nested parameters under dotted keys."""
    if not isinstance(parameters, dict) or not all(isinstance(item, dict) for item in parameters.values()):
        raise UserError(f"{path}: each parameter needs a value, values, or a min and a max.")
    leaves: dict[str, dict[str, Any]] = {}
    for key, parameter in parameters.items():
        if "parameters" in parameter:
            leaves |= _leaves(parameter["parameters"], path, f"{prefix}{key}.")
        else:
            leaves[f"{prefix}{key}"] = parameter
    return leaves


def _range(parameter: dict[str, Any]) -> str | list[AsTyped]:
    """One of W&B's distributions, as Hydra writes a range."""
    kind = parameter.get("distribution")
    if kind and "normal" in kind:
        raise ValueError(f"the distribution {kind} has no counterpart here")
    low, high, step = float(parameter["min"]), float(parameter["max"]), float(parameter.get("q", 1))
    if not kind:
        kind = "int_uniform" if all(parameter[end].lstrip("-").isdigit() for end in ("min", "max")) else "uniform"
    if kind in ("log_uniform", "q_log_uniform"):  # their ends are logarithms
        low, high = math.exp(low), math.exp(high)
    elif kind == "inv_log_uniform":
        low, high = math.exp(-high), math.exp(-low)
    match kind.removesuffix("_values"):
        case "uniform":
            return f"interval({low!r},{high!r})"
        case "int_uniform":
            return f"range({int(low)},{int(high) + 1})"
        case "log_uniform" | "inv_log_uniform":
            return f"tag(log,interval({low!r},{high!r}))"
        case "q_uniform" if step.is_integer():
            return f"range({int(round(low / step) * step)},{int(round(high / step) * step) + 1},{int(step)})"
        case "q_uniform":
            return _multiples(np.linspace(low, high, min(round((high - low) / step) + 1, 1000)), step)
        case "q_log_uniform" if step == 1:
            return f"tag(log,int(interval({round(low)},{round(high)})))"
        case "q_log_uniform":
            return _multiples(np.geomspace(low, high, 16), step)
    raise ValueError(f"the distribution {kind} has no counterpart here")


def _multiples(points: np.ndarray, step: float) -> list[AsTyped]:
    return [AsTyped(f"{multiple * step:.12g}") for multiple in np.unique(np.round(points / step))]
