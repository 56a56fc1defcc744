"""Hydra's flags, and what its own section of the config asks for."""

import argparse
import copy
from dataclasses import dataclass
from pathlib import Path

from hydra._internal.hydra import Hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import OmegaConf

from glnpipe.cli.flags import flag_parser
from glnpipe.config.compose import CONFIG_ERRORS, CONFIG_NAME, Composer
from glnpipe.config.foreign import from_hydra_sweeper
from glnpipe.config.mistakes import explain
from glnpipe.config.overrides import as_overrides, is_override, is_varied, key_of, merged, parse, quoted
from glnpipe.support.errors import UserError


@dataclass
class Arguments:
    names: list[str]  # of files, tables or learners
    overrides: list[str]
    flags: argparse.Namespace

    @classmethod
    def parse(cls, arguments: list[str]) -> Arguments:
        flags, unknown = flag_parser().parse_known_intermixed_args(arguments)
        if unknown:
            raise UserError(f"{unknown[0]} is neither a flag of Hydra nor key=value. Write settings as in seed=3.")
        if flags.experimental_rerun:
            raise UserError("To repeat a run, give its result.json: `glnpipe run DIR/result.json`.")
        names = [item for item in flags.overrides if not is_override(item)]
        return cls(names, as_overrides([item for item in flags.overrides if item not in names]), flags)

    def composer(self, stored: dict | None = None) -> Composer:
        folders = [Path(folder) for folder in (self.flags.config_dir, self.flags.config_path) if folder]
        if missing := [folder for folder in folders if not folder.is_dir()]:
            raise UserError(f"There is no folder {missing[0]}. Give the path of a folder of configs.")
        return Composer(folders, self.flags.config_name or CONFIG_NAME, stored=stored)

    def show(self, compose: Composer) -> bool:
        """Print what a flag such as --help or --cfg asks for, if one does."""
        flags, hydra = self.flags, Hydra("glnpipe", compose.loader)
        if (flags.cfg or flags.info) and (flags.multirun or any(map(is_varied, self.overrides))):
            raise UserError("--cfg and --info show a single run. Use them with `glnpipe run`, without -m.")
        flags.overrides = self.overrides
        try:
            if flags.help:
                hydra.app_help(compose.name, flag_parser(), flags)
            elif flags.hydra_help:
                hydra.hydra_help(compose.name, flag_parser(), flags)
            elif flags.cfg == "job" and not flags.package:
                print(OmegaConf.to_yaml(compose.unchecked(self.overrides), resolve=flags.resolve), end="")
            elif flags.cfg:
                hydra.show_cfg(compose.name, self.overrides, flags.cfg, flags.package, flags.resolve)
            elif flags.info:
                hydra.show_info(flags.info, compose.name, self.overrides)
            else:
                return False
        except CONFIG_ERRORS as error:
            compose(self.overrides)  # our own message is the better one, where there is one
            raise explain(error, self.overrides, compose) from error
        return True

    def is_multirun(self, compose: Composer) -> bool:
        return self.flags.multirun or compose.load(self.overrides).hydra.mode == RunMode.MULTIRUN


def with_hydras_section(overrides: list[str], compose: Composer, multirun: bool, defaults: list[str]) -> list[str]:
    """The overrides, after those that stand for `hydra.sweeper` and Hydra's output directory."""
    config = compose.load(merged(defaults, overrides))
    HydraConfig.instance().set_config(copy.deepcopy(config))  # for ${hydra:...} in a user's config
    try:
        directory = config.hydra.sweep.dir if multirun else config.hydra.run.dir
        translated = from_hydra_sweeper(config) if multirun else []
    except CONFIG_ERRORS as error:
        raise explain(error, overrides, compose) from error
    return merged(translated, overrides, [] if directory == "." else [f"output={quoted(directory)}"])


def asks_for_a_search(overrides: list[str], compose: Composer) -> bool:
    """Whether `-m` is to search its values, as under Hydra's Optuna sweeper, rather than run them all."""
    sweeper = compose.load(overrides).hydra.sweeper
    has_interval = any(parse(item).is_interval_sweep() for item in overrides if key_of(item) in (sweeper.params or {}))
    is_optunas = "Optuna" in sweeper.get("_target_", "")
    return bool(sweeper.n_trials or sweeper.direction or has_interval or is_optunas)
