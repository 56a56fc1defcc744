"""What to tell a user whose overrides cannot be composed, or have no effect."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hydra.errors import MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue

from glnpipe.config.overrides import key_of
from glnpipe.config.schema import Config, flatten
from glnpipe.support.console import err
from glnpipe.support.errors import UserError, choose_from

if TYPE_CHECKING:
    from glnpipe.config.compose import Composer


def explain(error: Exception, overrides: Sequence[str], compose: Composer) -> UserError:
    """Hydra's error, in a line that ends with the remedy."""
    message = re.split(r"\nConfig search path|\nSee https|\n +full_key", str(error))[0].strip()
    if isinstance(error, MissingMandatoryValue):
        return UserError(f"{error.full_key} has no default. Add {error.full_key}=... to the command.")
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return UserError(f"There is no option {group}={option}. {choose_from(option, error.options)}")
    if overrides and re.match(r"Key .* is not in struct", message):
        failed = str(getattr(error, "full_key", ""))
        key = next((key for key in map(key_of, overrides) if f"{key}.".startswith(f"{failed}.")), failed)
        return _no_such_setting(key, overrides, compose)
    return UserError(" ".join(message.split()))


def _no_such_setting(key: str, overrides: Sequence[str], compose: Composer) -> UserError:
    values = flatten(OmegaConf.to_container(compose.base(overrides)))  # type: ignore[arg-type]
    group, _, name = key.partition(".")
    problem = f"There is no setting {key}"
    if f"{group}.name" in values:
        problem += f" under {group}={values[f'{group}.name']}"
        options = compose.loader.get_group_options(group)
        if others := [option for option in options if name in list(compose.base([f"{group}={option}"])[group])]:
            return UserError(f"{problem}. Remove it, or add {group}={'|'.join(others)}.")
    keys = {other for other in values if not other.endswith(("_target_", ".name"))} | compose.groups
    near = {other for other in keys if other.startswith(f"{group}.")} or keys
    return UserError(f"{problem}. {choose_from(key, near)}")


def why_unused(key: str, config: Config) -> str | None:
    """What keeps a setting from having any effect on a run, if anything does."""
    section = key.partition(".")[0]
    if section == "gating" and config.model and not config.model.gated:
        return f"model={config.model.name}"
    if section in ("gating", "model") and getattr(config, section) is None:
        return f"learner={config.learner.name}"
    if key in ("learner.saturate", "learner.decay") and config.gating and config.learner.options.get("rule"):
        return f"learner.rule={config.learner.options['rule']}"
    if key.startswith("learner.solved_") and config.model:
        if not config.model.gated:
            return f"model={config.model.name}"
        for name in ("base", "holdout", "solved_neurons"):
            if key != f"learner.{name}" and config.learner.options.get(name) == 0:
                return f"learner.{name}=0"
    if config.scenario.name == "cir_sampled":
        arrival = config.scenario.options.get("arrival")
        if key == "scenario.reuse":
            return "scenario=cir_sampled"
        if key.startswith(("scenario.geometric_", "scenario.zipf_")) and not key.startswith(f"scenario.{arrival}_"):
            return f"scenario.arrival={arrival}"
    if key == "label_lag" and not config.novelty:
        return "novelty=false"
    return None


def warn_of_unused(overrides: Sequence[str], configs: Sequence[Config]) -> None:
    """Name the overrides that have no effect on any of the runs."""
    for override in overrides:
        reasons = [why_unused(key_of(override), config) for config in configs]
        if all(reasons):
            err.print(f"Warning: {override} has no effect under {reasons[0]}.")
