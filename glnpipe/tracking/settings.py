"""Whether to log, and where to: our settings, and W&B's own where ours are not given. Reading them imports no W&B."""

import configparser
import os
import sys
from pathlib import Path
from typing import Any

from glnpipe.config.schema import Wandb
from glnpipe.support.errors import UserError

_KEYS = "mode", "project", "entity"
_MODES = {"auto": "auto", "online": "online", "run": "online", "shared": "online", "disabled": "disabled"}
# The variables that describe one run of the user's, of `wandb agent` or of W&B Launch, and so none of ours.
# The mode is passed on as `resolved` has found it.
_OF_ANOTHER_RUN = (
    "WANDB_CONFIG_PATHS",
    "WANDB_FORK_FROM",
    "WANDB_GIT_",
    "WANDB_LAUNCH",
    "WANDB_MODE",
    "WANDB_NAME",
    "WANDB_RESUME",
    "WANDB_RUN_ID",
    "WANDB_SERVICE",
    "WANDB_SWEEP_",
)


def resolved(ours: Wandb) -> Wandb:
    """The settings that hold. A mode that W&B spells otherwise, such as `dryrun`, uploads nothing.

    >>> resolved(Wandb(mode="offline", project="mine")).project
    'mine'
    """
    variables = {key: os.environ.get(f"WANDB_{key.upper()}") for key in _KEYS}
    chosen: dict[str, Any] = {"mode": "auto", "project": "glnpipe", "entity": None}
    for source in (_in_files(), _in_this_process(), variables, ours.model_dump(exclude_defaults=True)):
        chosen |= {key: source[key] for key in _KEYS if source.get(key)}
    chosen["mode"] = _MODES.get(chosen["mode"], "offline")
    return Wandb.model_construct(**chosen)


def resolved_online(ours: Wandb) -> Wandb:
    """The settings for a command that needs the server."""
    settings = resolved(ours)
    if settings.mode in ("offline", "disabled"):
        raise UserError(f"W&B is set to {settings.mode}. Run `wandb login`, and add wandb.mode=online to the command.")
    return settings.model_copy(update={"mode": "online"})


def _in_files() -> dict[str, str]:
    """What commands such as `wandb disabled` and `wandb init` have written."""
    folders = [Path(os.environ.get("WANDB_CONFIG_DIR", "~/.config/wandb"))]
    folders += [Path(top, name) for top in (os.environ.get("WANDB_DIR", "."), ".") for name in ("wandb", ".wandb")]
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read([folder.expanduser() / "settings" for folder in folders])
    except configparser.Error, UnicodeError:
        return {"mode": "offline"}  # the damaged file may have said so
    return dict(parser["default"]) if parser.has_section("default") else {}


def _in_this_process() -> dict[str, Any]:
    """What the user's program has set with `wandb.setup`."""
    setup = sys.modules.get("wandb.sdk.wandb_setup")
    if setup is None or (loaded := setup.singleton().settings_if_loaded) is None:
        return {}
    return {key: getattr(loaded, key) for key in _KEYS if key in loaded.model_fields_set}


def agents_run() -> str | None:
    """The id of the run that `wandb agent` waits for, unless the user's program talks to W&B itself."""
    if "WANDB_SWEEP_ID" in os.environ and "wandb" not in sys.modules:
        return os.environ.get("WANDB_RUN_ID")
    return None


def environment() -> dict[str, str]:
    """The variables of the process that talks to W&B."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_OF_ANOTHER_RUN)}
    return {"WANDB_ERROR_REPORTING": "false"} | kept | {"WANDB_DOCKER": ""}
