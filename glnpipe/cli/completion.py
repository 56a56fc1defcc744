"""Tab completion. Hydra's scripts install it, but its answers need its own parser, and know nothing of commands."""

import os
from collections.abc import Iterable

from hydra._internal.hydra import Hydra
from omegaconf import OmegaConf

from glnpipe.config.compose import Composer
from glnpipe.config.overrides import key_of, value_of
from glnpipe.config.schema import flatten
from glnpipe.support.errors import UserError

_SHELLS = "bash", "zsh", "fish"


def shell_completion(request: list[str], commands: Iterable[str], compose: Composer) -> None:
    """Print the script that `install=bash` or `uninstall=bash` asks for, or answer that script's `query=bash`."""
    action = key_of(request[0]) if len(request) == 1 and value_of(request[0]) in _SHELLS else None
    if action == "query":
        before, _, word = os.environ.get("COMP_LINE", "").rpartition(" ")
        earlier = before.split()[1:]
        candidates = _overrides(earlier, word, compose) if earlier else commands
        print("\n".join(sorted(each for each in candidates if each.startswith(word))))
    elif action in ("install", "uninstall"):
        Hydra("glnpipe", compose.loader).shell_completion(compose.name, request)
    else:
        raise UserError("Name the shell, as in `glnpipe -sc install=bash`. It may be bash, zsh or fish.")


def _overrides(earlier: list[str], word: str, compose: Composer) -> set[str]:
    """After an `=`, the options of that group. Before it, the groups, and the keys up to their next dot."""
    if "=" in word:
        return {f"{key_of(word)}={option}" for option in compose.loader.get_group_options(key_of(word))}
    try:
        config = compose.base([each for each in earlier if key_of(each) in compose.groups])
    except UserError:
        return set()
    keys = [f"{key}=" for key in [*compose.groups, *flatten(OmegaConf.to_container(config))]]  # type: ignore[arg-type]
    return {key[: key.find(".", len(word)) + 1] or key for key in keys}
