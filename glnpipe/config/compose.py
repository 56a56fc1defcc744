"""From overrides to a checked `Config`. Every command, and Python, composes through `Composer`."""

import copy
import functools
import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from hydra.version import setbase
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from glnpipe.config.mistakes import explain
from glnpipe.config.overrides import choices, is_varied, key_of, parse, value_of
from glnpipe.config.schema import Config, is_shared
from glnpipe.config.text import declared_type, literal, read_value
from glnpipe.support.errors import UserError
from glnpipe.support.files import bundled

CONFIG_NAME = "glnpipe"
CONFIG_ERRORS = HydraException, OmegaConfBaseException, YAMLError
MAX_GRID = 100_000
_COMPONENTS = "dataset", "encoder", "scenario", "learner", "gating"
_GIVEN_BY_THE_RUN = "seed", "device", "layers", "gating"  # arguments that are no settings of their component


class Composer:
    """Composes many configs quickly: Hydra runs once for each choice of config groups.

    Args:
        folders: Folders of configs that come before all others.
        name: The primary config.
        own_configs: Whether ./conf comes before the bundled configs, and the working directory's modules can be named.
        stored: The settings of an earlier run, to take the place of the defaults.
    """

    def __init__(
        self,
        folders: Sequence[Path] = (),
        name: str = CONFIG_NAME,
        own_configs: bool = True,
        stored: dict[str, Any] | None = None,
    ) -> None:
        setbase("1.3")
        setup_globals()
        self.flags = [
            f"{flag}={folder}" for flag, folder in zip(("--config-dir", "--config-path"), folders, strict=False)
        ]
        if name != CONFIG_NAME:
            self.flags.append(f"--config-name={name}")
        if own_configs and Path("conf").is_dir():
            folders = [*folders, Path("conf")]
        if own_configs and str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        search_path = create_config_search_path(None)  # a loader of our own leaves a caller's Hydra app alone
        for folder in dict.fromkeys(folder.resolve() for folder in [*folders, bundled("conf")]):
            search_path.prepend("main", f"file://{folder}", SearchPathQuery(provider="schema"))
        self.loader, self.name, self._stored = ConfigLoaderImpl(search_path), name, stored or {}
        self._loaded: dict[tuple[str, ...], DictConfig] = {}

    @functools.cached_property
    def groups(self) -> set[str]:
        return set(self.loader.list_groups("")) - {"hydra"}

    def __call__(self, overrides: Sequence[str]) -> Config:
        try:
            return Config.parse(OmegaConf.to_container(self.unchecked(overrides), resolve=True, throw_on_missing=True))
        except CONFIG_ERRORS as error:
            raise explain(error, overrides, self) from error

    def unchecked(self, overrides: Sequence[str]) -> DictConfig:
        if varied := next(filter(is_varied, overrides), None):
            raise UserError(f"{varied} gives several values. Add -m to run a grid, or write a list as [1,2].")
        config = self.base(overrides)
        for override in itertools.filterfalse(self._is_for_hydra, overrides):
            _apply(override, config)
        return config

    def load(self, overrides: Sequence[str]) -> DictConfig:
        """What Hydra makes of the choices of config groups, its own section included. Not to be changed."""
        chosen = tuple(item for item in overrides if self._is_for_hydra(item) and not is_varied(item))
        if chosen not in self._loaded:
            for override in chosen:
                if key_of(override) in self.groups and value_of(override) == "null":
                    options = ", ".join(self.loader.get_group_options(key_of(override)))
                    raise UserError(f"{override} picks no option. Remove it, or choose from {options}.")
                self._offer_own_code(key_of(override), value_of(override))
            try:
                self._loaded[chosen] = self.loader.load_configuration(self.name, list(chosen), RunMode.RUN, False)
            except CONFIG_ERRORS as error:
                raise explain(error, [], self) from error
        return self._loaded[chosen]

    def base(self, overrides: Sequence[str]) -> DictConfig:
        """The config with the overrides' choices of groups, before any single key is set."""
        loaded = self.load(overrides)
        keys = [str(key) for key in loaded if key not in ("hydra", "optimized_metric")]
        config = copy.deepcopy(OmegaConf.masked_copy(loaded, keys))
        chosen = set(map(key_of, overrides))
        if self._stored:
            self._restore(config, chosen)
        if "experiment" in chosen:
            for group in chosen.intersection(_COMPONENTS, config):
                self._drop_foreign_settings(config, group, overrides)
        OmegaConf.set_struct(config, True)
        return config

    def knows(self, override: str, choices: Sequence[str]) -> bool:
        """Whether a key exists under these choices of groups."""
        try:
            _apply(override, self.base(choices))
        except CONFIG_ERRORS:
            return False
        return True

    def _drop_foreign_settings(self, config: DictConfig, group: str, overrides: Sequence[str]) -> None:
        """An experiment's settings for its own choice in a group apply to another only as far as that has them too."""

        def without(choice: str) -> DictConfig:
            return self.load([item for item in overrides if key_of(item) != choice])[group]

        section = config[group]
        for name in set(map(str, section)) - {"_target_"}:
            key = f"{group}.{name}"
            if declared_type(key, section.get("_target_")) or name in without("experiment"):
                continue
            if declared_type(key, without(group).get("_target_")):
                with open_dict(section):
                    del section[name]

    def _restore(self, config: DictConfig, chosen: set[str]) -> None:
        """Put in the stored sections, except those that the `chosen` groups decide."""
        if "experiment" in chosen:
            raise UserError("An experiment and a file to repeat both give all the settings. Use one of them.")
        defaults = self.load([])
        with open_dict(config):
            for key, value in literal(self._stored).items():
                if key == "scenario":  # another scenario keeps the order of classes and the like
                    shared = {name: value[name] for name in value if is_shared(f"scenario.{name}")}
                    config[key] = OmegaConf.merge(config[key], shared) if key in chosen else value
                elif key not in chosen and value is not None and _is_same(config, defaults, key):
                    config[key] = value

    def _is_for_hydra(self, override: str) -> bool:
        key = key_of(override)
        return key in self.groups or key.startswith("hydra.") or "/" in key or "@" in key

    def _offer_own_code(self, group: str, option: str) -> None:
        """Let `learner=mine.Neighbours` stand for a config with that `_target_`. A notebook's class needs no module."""
        if group not in _COMPONENTS or (group, option) in self._options:
            return
        if "." in option or callable(getattr(sys.modules["__main__"], option, None)):
            module, _, name = option.rpartition(".")
            node = {"name": name, "_target_": f"{module or '__main__'}.{name}"}
            ConfigStore.instance().store(option, node, group, provider="glnpipe")

    @functools.cached_property
    def _options(self) -> set[tuple[str, str]]:
        return {(group, option) for group in _COMPONENTS for option in self.loader.get_group_options(group)}

    def choices(self, override: str, most: int = MAX_GRID) -> list[str]:
        """The values of an override that has several, up to `most`."""
        if parse(override).is_interval_sweep():
            raise UserError(f"{override} needs separate values here. List them, or search it with `glnpipe sweep`.")
        if value_of(override).startswith("glob("):
            return list(OverridesParser.create(self.loader).parse_overrides([override])[0].sweep_string_iterator())
        return list(dict.fromkeys(itertools.islice(choices(override), most)))

    def grid(self, overrides: Sequence[str]) -> list[list[str]]:
        """Every combination of the overrides' values."""
        axes = []
        for override in overrides:
            if is_varied(override):
                axes.append([f"{override.partition('=')[0]}={value}" for value in self.choices(override, MAX_GRID + 1)])
            else:
                axes.append([override])
        grid = list(itertools.islice(map(list, itertools.product(*axes)), MAX_GRID + 1))
        if len(grid) > MAX_GRID:
            raise UserError(f"The grid has more than {MAX_GRID:,} runs. Give fewer values, or use `glnpipe sweep`.")
        if not grid:
            raise UserError(f"{overrides[axes.index([])]} has no values. Give it some.")
        return grid


def _is_same(config: DictConfig, other: DictConfig, key: str) -> bool:
    return OmegaConf.masked_copy(config, key) == OmegaConf.masked_copy(other, key)


def _apply(override: str, config: DictConfig) -> None:
    """Set, add or delete one key. One that a component's signature has needs no `+`."""
    key = key_of(override)
    if override.startswith("~"):
        section, _, name = key.rpartition(".")
        if name not in (node := OmegaConf.select(config, section) or {}):
            raise UserError(f"There is no setting {key} to delete. Remove {override}.")
        with open_dict(node):  # type: ignore[arg-type]
            del node[name]
        return
    section, _, name = key.partition(".")
    annotation = declared_type(key, OmegaConf.select(config, f"{section}._target_"))
    is_known = annotation is not None and section in _COMPONENTS and name not in _GIVEN_BY_THE_RUN
    OmegaConf.update(config, key, read_value(override, annotation), force_add=override.startswith("+") or is_known)
