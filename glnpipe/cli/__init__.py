"""The command line. Each command imports what it needs, so that help and errors come at once."""

import argparse
import atexit
import errno
import gc
import os
import signal
import sys
from pathlib import Path
from typing import Any

from glnpipe.support.errors import UserError

_EXAMPLES = """examples:
  glnpipe sweep quickstart
  glnpipe run experiment=thesis scenario=cir1 learner.lr=0.01
  glnpipe run -m learner=gln,slda scenario=ci,cir1,cir2
  glnpipe run --help        every config group and key"""


def _is_override(argument: str) -> bool:
    return argument.startswith("~") or ("=" in argument and not argument.startswith("-"))


def _overrides(arguments: list[str]) -> list[str]:
    from glnpipe.config.overrides import forgiving, merged, parse

    overrides = merged(map(forgiving, filter(_is_override, arguments)))
    return [str(parse(override).input_line) for override in overrides]


def _hydra(arguments: list[str]) -> None:
    import hydra
    from hydra._internal.utils import get_args_parser
    from hydra.core.hydra_config import HydraConfig

    from glnpipe.config.compose import CONFIG_ERRORS, CONFIG_NAME, Composer, checked
    from glnpipe.support.files import bundled

    def task(values: Any) -> None:
        config = checked(values)
        if (directory := HydraConfig.get().run.dir) != ".":
            config.output = directory
        from glnpipe.api import run_once
        from glnpipe.report.terminal import print_run

        run_once(config, done=print_run)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # let errors reach us
    overrides = _overrides(arguments)
    sys.argv = ["glnpipe run", *overrides, *(item for item in arguments if not _is_override(item))]
    flags, unknown = get_args_parser().parse_known_args()
    stray = [*unknown, *(item for item in flags.overrides if item not in overrides)]
    if stray and not flags.shell_completion:
        raise UserError(f"{stray[0]} is neither a flag of Hydra nor key=value. Write settings as in seed=3.")
    if flags.multirun and (flags.cfg or flags.info):
        raise UserError("--cfg and --info show a single run. Use them with `glnpipe run`, without -m.")
    try:
        hydra.main(str(bundled("conf")), CONFIG_NAME, version_base="1.3")(task)()
    except CONFIG_ERRORS as error:
        raise Composer().explain(error, overrides) from error


def _sweep(arguments: list[str]) -> None:
    from glnpipe.config.files import SearchFile
    from glnpipe.config.overrides import quoted

    path = SearchFile.find(arguments[0])
    file = SearchFile.read(path)
    _hydra([*file.overrides(), *arguments[1:], f"hydra.sweeper.file={quoted(str(path))}", "--multirun"])


def _reproduce(arguments: list[str]) -> None:
    from glnpipe.cli.reproduce import reproduce

    reproduce([item for item in arguments if not _is_override(item)], _overrides(arguments))


def _report(arguments: list[str]) -> None:
    from glnpipe.report import build_report

    print(f"Report: {build_report(Path(arguments[0]).expanduser())}")


def _dashboard(arguments: list[str]) -> None:
    from glnpipe.config.compose import Composer
    from glnpipe.tracking.workspace import save

    print(f"Dashboard: {save(Composer()(arguments).wandb)}")


_COMMANDS = {
    "run": (_hydra, "[-m] [OVERRIDE ...]", "one run or, with -m, a grid; every Hydra flag works"),
    "sweep": (_sweep, "NAME|FILE [OVERRIDE ...]", "an Optuna search; the same command again resumes it"),
    "reproduce": (_reproduce, "[TABLE ...] [OVERRIDE ...]", "the thesis's tables and figures, or the tables named"),
    "report": (_report, "DIR", "rebuild the tables and report.html from the results under DIR"),
    "dashboard": (_dashboard, "[wandb.entity=NAME] [wandb.project=NAME]", "create the W&B workspace"),
}


def _dispatch(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "glnpipe",
        description="Continual-learning experiments with Gated Linear Networks.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, (_, usage, summary) in _COMMANDS.items():
        command = commands.add_parser(
            name, usage=f"glnpipe {name} {usage}", help=summary, description=summary, add_help=name != "run"
        )
        if name in ("sweep", "report"):
            command.add_argument("target", metavar=usage.split()[0])
    known, rest = parser.parse_known_args(argv or ["--help"])
    if known.command == "report" and rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    _COMMANDS[known.command][0]([known.target, *rest] if "target" in known else rest)


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # nor need they be searched on the way out
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "22")  # or its idle threads spin for 0.1 s, in the way of ours
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _dispatch(sys.argv[1:])
    except UserError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("\nInterrupted. Finished runs are kept, and the same command carries on.", file=sys.stderr)
        sys.exit(130)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "The disk is full. Free some space" if full else "Check the path and its permissions"
        sys.exit(f"Error: {error}. {remedy}, then run the command again; finished runs are kept.")
