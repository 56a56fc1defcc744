"""Finds the W&B runs of results from version 0.1.0, which have no receipts, so that they are not logged again."""

import functools
from pathlib import Path

import yaml

from glnpipe.results.record import Result
from glnpipe.support.files import digest
from glnpipe.tracking.places import Place
from glnpipe.tracking.privacy import public


def earlier_run_id(place: Place, result: Result) -> str | None:
    """A trial's id followed from its name. The others were drawn, and are found by the config that W&B kept."""
    if result.identity is not None:
        return None
    if place.job_type == "trial":
        return digest(f"{place.manifest['study']} {result.name}")
    return _ids_by_config(place.home).get(digest(public(result.config)))


@functools.cache
def _ids_by_config(home: Path) -> dict[str, str]:
    ids = {}
    for path in home.glob("wandb/*run-*/files/config.yaml"):
        try:
            config = {key: entry["value"] for key, entry in yaml.safe_load(path.read_bytes()).items()}
        except yaml.YAMLError, AttributeError, KeyError, TypeError:  # its writer was killed
            continue
        config.pop("_wandb", None)
        ids[digest(public(config))] = path.parents[1].name.rpartition("-")[2]
    return ids
