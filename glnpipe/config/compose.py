"""From overrides to a checked `Config`, through Hydra."""

import copy
import functools
import itertools
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from hydra.version import setbase
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from glnpipe.config.overrides import key_of, parse
from glnpipe.config.schema import Config, flatten
from glnpipe.support.errors import UserError, choose_from
from glnpipe.support.files import bundled

CONFIG_NAME = "glnpipe"
CONFIG_ERRORS = HydraException, OmegaConfBaseException, YAMLError
MAX_GRID = 100_000


def checked(config: DictConfig) -> Config:
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for a user's own `_target_`
    return Config.parse(OmegaConf.to_container(config, resolve=True, throw_on_missing=True))


class Composer:
    """Composes many configs quickly: Hydra runs once for each choice of config groups."""

    def __init__(self, loader: ConfigLoader | None = None, name: str = CONFIG_NAME, own_configs: bool = True) -> None:
        if loader is None:  # a loader of our own leaves a caller's Hydra app alone
            setbase("1.3")
            setup_globals()
            loader = ConfigLoaderImpl(
                create_config_search_path(str(bundled("conf")) if own_configs else f"file://{bundled('conf')}")
            )
        self.loader, self.name = loader, name
        self._bases: dict[tuple[str, ...], DictConfig] = {}

    @functools.cached_property
    def groups(self) -> set[str]:
        return set(self.loader.list_groups("")) - {"hydra"}

    def base(self, overrides: Sequence[str]) -> DictConfig:
        """The config that the overrides' choices of groups, additions and deletions make."""
        structure = tuple(item for item in overrides if self._is_structural(item))
        if structure not in self._bases:
            config = self.loader.load_configuration(self.name, list(structure), RunMode.RUN, from_shell=False)
            with open_dict(config):
                del config["hydra"]
            self._bases[structure] = config
        return self._bases[structure]

    def _is_structural(self, override: str) -> bool:
        return key_of(override) in self.groups or override.startswith(("+", "~", "hydra.", "hydra/"))

    def __call__(self, overrides: Sequence[str]) -> Config:
        try:
            config = copy.deepcopy(self.base(overrides))
            for override in map(parse, itertools.filterfalse(self._is_structural, overrides)):
                if override.is_sweep_override():
                    raise UserError(f"{override.input_line} gives several values. Give one, or a list as [1,2].")
                OmegaConf.update(config, override.key_or_group, override.value())
            return checked(config)
        except CONFIG_ERRORS as error:
            raise self.explain(error, overrides) from error

    def grid(self, overrides: Sequence[str]) -> list[list[str]]:
        """Every combination of the overrides' values."""
        choices = []
        for override in OverridesParser.create(self.loader).parse_overrides(list(overrides)):
            if override.is_interval_sweep():
                raise UserError(
                    f"{override.input_line}: a grid needs separate values. List them, or use `glnpipe sweep`."
                )
            values = override.sweep_string_iterator() if override.is_sweep_override() else ()
            sweep = [f"{override.get_key_element()}={value}" for value in itertools.islice(values, MAX_GRID + 1)]
            choices.append(sweep or [str(override.input_line)])
        grid = list(itertools.islice(map(list, itertools.product(*choices)), MAX_GRID + 1))
        if len(grid) > MAX_GRID:
            raise UserError(f"The grid has more than {MAX_GRID:,} runs. Give fewer values, or use `glnpipe sweep`.")
        return grid

    def _options_with(self, key: str) -> list[str]:
        """The options of the key's group that have the key."""
        group, _, name = key.partition(".")
        options = self.loader.get_group_options(group) if group in self.groups and name else []
        return [option for option in options if name in list(self.base([f"{group}={option}"])[group])]

    def explain(self, error: Exception, overrides: Sequence[str]) -> UserError:
        """Hydra's error, in a line that ends with the remedy."""
        message = str(error)
        if isinstance(error, MissingMandatoryValue):
            return UserError(f"{error.full_key} has no default. Add {error.full_key}=... to the command.")
        if isinstance(error, MissingConfigException) and error.options:
            group, _, option = str(error.missing_cfg_file).rpartition("/")
            return UserError(f"There is no option {group}={option}. {choose_from(option, error.options)}")
        if re.match(r"Could not override|Key .* is not in struct", message):
            chosen = [item for item in overrides if key_of(item) in self.groups and not parse(item).is_sweep_override()]
            values = flatten(OmegaConf.to_container(self.base(chosen)))  # type: ignore[arg-type]
            keys = {key for key in values if not key.endswith(("_target_", ".name"))} | self.groups
            for key in (key_of(item) for item in overrides if not item.startswith(("+", "-", "hydra"))):
                if key not in keys and key not in values:
                    group = key.partition(".")[0]
                    owner = f" under {group}={values[f'{group}.name']}" if f"{group}.name" in values else ""
                    if options := self._options_with(key):
                        return UserError(
                            f"There is no setting {key}{owner}. Remove it, or add {group}={'|'.join(options)}."
                        )
                    near = {other for other in keys if other.startswith(f"{group}.")} or keys
                    return UserError(f"There is no setting {key}{owner}. {choose_from(key, near)}")
        if "Ambiguous value" in message:
            return UserError(f"{message.splitlines()[0]}. Add -m to run a grid, or write a list as [1,2].")
        return UserError(re.split(r"\nConfig search path|\nSee https|\n +full_key", message)[0].strip())
