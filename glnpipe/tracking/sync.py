"""`glnpipe sync`: log to W&B whatever under a directory is not there yet."""

from pathlib import Path

from glnpipe.config.schema import Wandb
from glnpipe.support.console import out
from glnpipe.support.errors import UserError
from glnpipe.support.text import count
from glnpipe.tracking.link import Link, News
from glnpipe.tracking.places import finished
from glnpipe.tracking.settings import resolved_online


def sync(root: Path, settings: Wandb) -> None:
    """Log each result and search under `root` once. Raises `UserError` if W&B still lacks some."""
    root = root.expanduser()
    if not (directories := finished(root)):
        raise UserError(f"There is no result under {root}. Give the output directory of a run, grid or sweep.")
    settings = resolved_online(settings)
    link = Link(settings, root)
    for directory in directories:
        link.put(News(directory))
    link.close()
    if complaint := link.complaint():
        raise UserError(f"{complaint} Run the command again to log the rest.")
    out.print(f"The W&B project {settings.project} is up to date with {count(len(directories), 'record')} in {root}.")
