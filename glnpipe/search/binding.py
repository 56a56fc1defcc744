"""Binds a search to its directory: trials are ranked together only if the same settings and sources made them."""

import json
import os
import uuid
from collections import defaultdict
from pathlib import Path
from typing import Any

from glnpipe.config.overrides import key_of
from glnpipe.config.schema import LEARNER_GROUPS, Config, flatten
from glnpipe.results.identity import changes
from glnpipe.results.layout import MANIFEST
from glnpipe.results.record import FILE
from glnpipe.results.storage import URL, Manifest, create_study
from glnpipe.search.runs import Run
from glnpipe.search.space import Space
from glnpipe.support.errors import UserError
from glnpipe.support.files import lock_of

_MAY_CHANGE = {"trials", "workers", "confirm", "allow_changes", "directions"}  # of `sweep`


def describe(name: str, space: Space, probes: list[Run], trials: int) -> Manifest:
    """The manifest of a new search, from runs that between them make every choice of its space."""
    values: dict[str, list[Any]] = defaultdict(list)
    sources: dict[str, set[str]] = defaultdict(set)
    for run in probes:
        for key, value in flatten(run.config.settings()).items():
            if key not in space.parameters and value not in values[key]:
                values[key].append(value)
        for source, value in run.blank.sources.items():
            sources[source].add(value)
    config = probes[0].config
    settings = {key: found[0] if len(found) == 1 else found for key, found in values.items()}
    settings |= {"space": space.describe(), "sweep": config.sweep.model_dump(exclude=_MAY_CHANGE)}
    return Manifest(
        study=f"{name}-{uuid.uuid4().hex[:8]}",
        database=bool(os.environ.get(URL)),
        objectives=config.sweep.objectives,
        parameters=list(space.parameters),
        protocol=_protocol(config),
        settings=json.loads(json.dumps(settings)),
        sources={source: sorted(found) for source, found in sources.items()},
        overrides=space.run_overrides(),
        trials=trials,
    )


def _protocol(config: Config) -> str:
    phases = config.sweep.tune_phases
    return (
        f"Tuned on {f'the first {phases} phases only' if phases else 'the whole stream'}, and scored on a validation "
        f"split of {config.holdout.validation:.0%} of the training data. Test scores, if any, come from training the "
        "winner again on the whole stream, with all training data and fresh seeds."
    )


def checked(root: Path, wanted: Manifest, allow_changes: bool) -> Manifest:
    """The manifest that `root` is to have. Refuses if the search that is there cannot go on as the `wanted` one."""
    if not (root / MANIFEST).exists():
        if next(root.rglob(FILE), None):
            raise UserError(f"{root} holds other results. Give the sweep a directory of its own with output=.")
        return wanted
    stored = Manifest.read(root)
    change = changes(stored.sources, wanted.sources)
    old, new = flatten(stored.settings), flatten(wanted.settings)
    differences = {
        key: f"{key}: {old.get(key)} -> {new.get(key)}"
        for key in old | new
        if old.get(key) != new.get(key) and not key.endswith("_target_")
    }
    if change:
        given = set(map(key_of, wanted.overrides or []))
        with_the_code = [key for key in differences if _comes_with_the_code(key, key in old and key in new, given)]
        defaults = [differences.pop(key) for key in with_the_code]
        if defaults := [line for line in defaults if line.startswith(LEARNER_GROUPS)]:
            change += f" ({', '.join(defaults)})"
    if differences:
        lines = "".join(f"\n  {line}" for line in list(differences.values())[:12])
        raise UserError(
            f"The sweep in {root} has other settings:{lines}\n"
            "Restore them to resume it, or start a new sweep with output=DIR."
        )
    if change and not allow_changes:
        raise UserError(
            f"The sweep in {root} cannot go on, since {change}. Start a new one with output=DIR, "
            "or add sweep.allow_changes=true to rank its earlier trials with the new ones all the same."
        )
    kept = {"study": stored.study, "database": stored.database, "winner": stored.winner, "changes": stored.changes}
    if change:
        kept |= {"changes": [*stored.changes, f"The search went on although {change}."], "winner": None}
    return wanted.model_copy(update=kept)


def _comes_with_the_code(key: str, is_in_both: bool, given: set[str]) -> bool:
    """Other code may have other settings, its learners other defaults, and its GLN another gating and model."""
    group = key.partition(".")[0]
    if key.endswith(".name"):
        return group in ("gating", "model") and group not in given
    if group == "space":
        return False
    return not is_in_both or (group in LEARNER_GROUPS and key not in given)


def bind(root: Path, wanted: Manifest, allow_changes: bool) -> None:
    """Create the study in `root`, or bring its manifest up to date."""
    with lock_of(root):
        manifest = checked(root, wanted, allow_changes)
        if not (root / MANIFEST).exists():
            create_study(root, manifest)
        manifest.write(root)
