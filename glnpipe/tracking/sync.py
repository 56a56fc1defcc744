"""`glnpipe sync`: log the results under a directory."""

from pathlib import Path

from glnpipe.config.schema import Wandb
from glnpipe.results.record import read_all
from glnpipe.tracking.runs import Tracker


def sync(root: Path, settings: Wandb) -> None:
    tracker = Tracker(settings, root)
    for directory, result in read_all(root)[0].items():
        tracker.finish(root / directory, result)
    tracker.close()
