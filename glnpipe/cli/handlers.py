"""From each command's arguments to the code that does its work."""

from pathlib import Path

from glnpipe.cli.arguments import Arguments, asks_for_a_search, with_hydras_section
from glnpipe.config.files import SearchFile
from glnpipe.config.foreign import read_search, with_its_end
from glnpipe.config.schema import Wandb
from glnpipe.results.repeat import read_earlier
from glnpipe.support.console import err, out
from glnpipe.support.errors import UserError


def run(arguments: Arguments) -> None:
    stored, earlier = read_earlier(arguments.names)
    compose = arguments.composer(stored)
    if arguments.show(compose):
        return
    multirun = arguments.is_multirun(compose)
    overrides = with_hydras_section(arguments.overrides, compose, multirun, [])
    if not multirun:
        compose(overrides)  # a mistake shows before the heavy imports
    from glnpipe import commands

    if not multirun:
        commands.run(compose, overrides, earlier)
    elif asks_for_a_search(overrides, compose):
        _names(arguments, 0)
        commands.sweep(compose, SearchFile(), "", list(map(with_its_end, overrides)))
    else:
        commands.grid(compose, overrides)


def sweep(arguments: Arguments) -> None:
    from glnpipe import commands

    path, compose = SearchFile.find(_names(arguments, 1)[0]), arguments.composer()
    file = read_search(path)
    commands.sweep(compose, file, path.stem, with_hydras_section(arguments.overrides, compose, True, file.overrides()))


def compare(arguments: Arguments) -> None:
    from glnpipe import commands

    commands.compare(arguments.composer(), arguments.names, arguments.overrides)


def reproduce(arguments: Arguments) -> None:
    from glnpipe import commands

    commands.reproduce(arguments.composer(), arguments.names, arguments.overrides)


def encode(arguments: Arguments) -> None:
    from glnpipe.data.features import Features
    from glnpipe.data.splits import split

    config = arguments.composer(read_earlier(arguments.names)[0])(arguments.overrides)
    path = Path(config.output or "").expanduser()
    if path.suffix != ".npz":
        raise UserError("Name the file to write, as in output=features.npz.")
    if path.exists():
        raise UserError(f"{path} exists. Give another output=, or delete it.")
    features = Features(config.dataset, config.encoder, config.device)
    for line in features.describe(split(features.classes, features.y, features.is_test, config.holdout, False)):
        err.print(line)
    features.export(path)
    out.print(f"{len(features.y):,} samples with {features.width:,} features: {path}")


def sync(arguments: Arguments) -> None:
    from glnpipe.tracking.sync import sync

    sync(Path(_names(arguments, 1)[0]).expanduser(), _wandb(arguments))


def dashboard(arguments: Arguments) -> None:
    from glnpipe.tracking.workspace import save

    _names(arguments, 0)
    for url in save(_wandb(arguments)):
        out.print(f"Dashboard: {url}")


def _wandb(arguments: Arguments) -> Wandb:
    return arguments.composer()(arguments.overrides).wandb


def _names(arguments: Arguments, expected: int) -> list[str]:
    if len(arguments.names) > expected:
        raise UserError(f"{arguments.names[expected]} is not key=value. Write settings as in seed=3.")
    if len(arguments.names) < expected:
        raise UserError("A name is missing. `glnpipe --help` shows what each command takes.")
    return arguments.names
