"""Hydra's command-line flags. The parser that Hydra 1.3 has for them cannot be built on Python 3.14 or later."""

import argparse

import hydra

_INFO = "all", "config", "defaults", "defaults-tree", "plugins", "searchpath"


def flag_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("glnpipe", add_help=False)
    add = parser.add_argument
    add("overrides", nargs="*", help="Settings, as in learner.lr=0.1")
    add("--help", "-h", action="store_true", help="List the config groups and settings")
    add("--hydra-help", action="store_true", help="List these flags")
    add("--version", action="version", version=f"Hydra {hydra.__version__}", help="Print the version of Hydra")
    add("--run", "-r", action="store_true", help="Make one run, which is the default")
    add("--multirun", "-m", action="store_true", help="Run every combination of the values given")
    add("--cfg", "-c", choices=["job", "hydra", "all"], help="Print this part of the config: job, hydra or all")
    add("--resolve", action="store_true", help="With --cfg, fill in interpolations")
    add("--package", "-p", help="With --cfg, print this section alone")
    add("--info", "-i", nargs="?", const="all", choices=_INFO, help=f"Print one of: {', '.join(_INFO)}")
    add("--config-dir", "-cd", help="Also look for configs in this folder")
    add("--config-path", "-cp", help="The same as --config-dir")
    add("--config-name", "-cn", help="Begin with this config, in place of glnpipe.yaml")
    add("--shell-completion", "-sc", action="store_true", help="With install=bash, zsh or fish, print tab completion")
    add("--experimental-rerun", help="Not supported: use `glnpipe run DIR/result.json`")
    return parser
