"""Which runs are replicates of each other, and which settings tell the others apart."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glnpipe.config.schema import LEARNER_GROUPS, flatten
from glnpipe.results.record import Result
from glnpipe.support.files import digest
from glnpipe.support.text import short

_HIDDEN = re.compile(r"seed$|scenario\.counts\.|.*\._target_$")
_BENCHMARK = ("split", "dataset", "encoder", "scenario", "holdout")  # these set the task; the others, the method
_FEATURES = "the features"  # begins the name of the one source that follows the data set's and encoder's options


@dataclass
class Group:
    """Complete runs that differ in nothing but their seed. Only these ever share a row or a curve."""

    settings: dict[str, str]
    runs: dict[Path, Result] = field(default_factory=dict)

    @property
    def first(self) -> Result:
        return next(iter(self.runs.values()))

    def name(self, keys: Iterable[str]) -> str:
        return ", ".join(f"{key}={self.settings[key]}" for key in keys if key in self.settings)


def seed_of(result: Result) -> int:
    return result.config.get("seed", 0)


def visible_settings(result: Result) -> dict[str, Any]:
    """The settings under the keys that a command line gives them, without the seed."""
    used = {key: value for key, value in result.settings().items() if key not in LEARNER_GROUPS or value is not None}
    flat = flatten(used) | {"split": result.split}
    return {key.removesuffix(".name"): value for key, value in flat.items() if not _HIDDEN.match(key)}


def setting_text(value: Any) -> str:
    return json.dumps(value) if value is None or isinstance(value, bool) else short(value)


def group_runs(results: Mapping[Path, Result]) -> list[Group]:
    """Group the complete runs, in the order in which they come. A seed that was run twice counts once."""
    found: dict[str, dict[int, Path]] = defaultdict(dict)
    for directory, result in results.items():
        if result.state == "complete":
            key = digest([visible_settings(result), _version(result)])
            found[key].setdefault(seed_of(result), directory)
    runs = [{directory: results[directory] for directory in by_seed.values()} for by_seed in found.values()]
    firsts = [next(iter(each.values())) for each in runs]
    settings = _as_text([visible_settings(result) for result in firsts])
    if _versions_clash(firsts):
        settings = [each | {"version": _version(result)[:6]} for each, result in zip(settings, firsts, strict=True)]
    return [Group(*parts) for parts in zip(settings, runs, strict=True)]


def _sources(result: Result) -> dict[str, Any]:
    """Results of the first format name only their features."""
    return result.sources or {_FEATURES: result.config.get("fingerprint")}


def _version(result: Result) -> str:
    """A digest of all that decides a result but that no column shows."""
    hidden = {key: value for key, value in flatten(result.settings()).items() if _HIDDEN.match(key) and key != "seed"}
    return digest([_sources(result), hidden])


def _versions_clash(results: Sequence[Result]) -> bool:
    """Whether one thing, be it the same settings, file, code or data, is met in two versions."""
    versions = defaultdict(set)
    for result in results:
        settings = visible_settings(result)
        versions[digest(settings)].add(_version(result))
        data = digest({key: value for key, value in settings.items() if key.startswith(("dataset", "encoder"))})
        for name, source in _sources(result).items():
            versions[data if name.startswith(_FEATURES) else name].add(source)
    return any(len(found) > 1 for found in versions.values())


def _as_text(settings: list[dict[str, Any]]) -> list[dict[str, str]]:
    """Values to four digits, or to more where two would then look alike."""
    alike = defaultdict(set)
    for each in settings:
        for key, value in each.items():
            alike[key, setting_text(value)].add(json.dumps(value))

    def text(key: str, value: Any) -> str:
        others = alike[key, setting_text(value)]
        if len(others) == 1:
            return setting_text(value)
        if isinstance(value, float):
            numbers = [other for other in map(json.loads, others) if isinstance(other, float)]
            digits = next(n for n in range(4, 18) if len({f"{number:.{n}g}" for number in numbers}) == len(numbers))
            return f"{value:.{digits}g}"
        return json.dumps(value)

    return [{key: text(key, value) for key, value in each.items()} for each in settings]


def sets_the_task(key: str) -> bool:
    return key.partition(".")[0] in _BENCHMARK


def _values(groups: Sequence[Group]) -> dict[str, set[str]]:
    """Each key's values: the task's before the method's, and a choice of component before its options."""
    values = defaultdict(set)
    for group in groups:
        for key, value in group.settings.items():
            values[key].add(value)
    order = sorted(
        values, key=lambda key: (not sets_the_task(key), key not in _BENCHMARK + LEARNER_GROUPS, key == "version")
    )
    return {key: values[key] for key in order}


def differing(groups: Sequence[Group]) -> list[str]:
    """The keys that are not the same in all the groups that have them."""
    return [key for key, values in _values(groups).items() if len(values) > 1]


def shared(groups: Sequence[Group]) -> dict[str, str]:
    """The other keys, with their values."""
    return {key: min(values) for key, values in _values(groups).items() if len(values) == 1}


def telling(groups: Sequence[Group]) -> list[str]:
    """Enough keys to tell the groups apart. One that follows from those before it is left out."""
    keys: list[str] = []
    names = 1
    for key in _values(groups):
        more = len({group.name([*keys, key]) for group in groups})
        if more > names or key == "version":
            keys, names = [*keys, key], more
    return keys
