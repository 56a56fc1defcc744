"""What the page knows of each run, and of each group of replicates."""

import base64
import gzip
import json
import math
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from glnpipe.report import measures
from glnpipe.report.groups import Group, seed_of, setting_text, visible_settings
from glnpipe.report.measures import Measure, own_curves
from glnpipe.report.reading import Contents, natural
from glnpipe.report.statistics import band
from glnpipe.report.trials import ending

_CHOICES = 12  # a numeric setting with more values is filtered by a range


def _rounded(name: str, values: Iterable[float | None]) -> list[float | None]:
    measure = Measure.named(name)
    return [None if value is None or math.isnan(value) else measure.rounded(float(value)) for value in values]


def describe_group(contents: Contents, group: Group) -> dict[str, Any]:
    """A group's settings, and each of its curves as a mean with, over several replicates, a band."""
    replicates = [result.curves() | own_curves(result) for result in group.runs.values()]
    curves = {}
    for name in replicates[0]:
        mean, deviation = band([each.get(name, []) for each in replicates])
        curves[name] = {"mean": _rounded(name, mean)}
        if deviation is not None:
            curves[name] |= {"low": _rounded(name, mean - deviation), "high": _rounded(name, mean + deviation)}
    directory = next(iter(group.runs))
    search, is_trial = contents.search_of.get(directory), contents.is_trial(directory)
    return {
        "settings": group.settings,
        "curves": curves,
        "runs": [[contents.label(each), f"seed {seed_of(result)}"] for each, result in group.runs.items()],
        "name": re.sub(r",? seed[ -]\d+$", "", group.first.name) if search else group.name(["learner"]),
        "search": contents.label(search) if search and is_trial else None,
    }


def curve_labels(groups: list[Group]) -> list[list[str]]:
    """The name and the axis label of each curve that can be shown."""
    ours = [name for group in groups for name in group.first.curves()]
    own = [name for group in groups for name in own_curves(group.first)]
    return [[name, Measure.named(name).label] for name in dict.fromkeys(["accuracy", *ours, *own])]


def filters(groups: list[Group], keys: list[str]) -> list[dict[str, Any]]:
    """For each key, the values to choose among; or their least and greatest, if they are many numbers."""
    found = []
    for key in keys:
        values = list(dict.fromkeys(group.settings[key] for group in groups if key in group.settings))
        try:
            values.sort(key=float)
        except ValueError:
            found.append({"key": key, "values": sorted(values, key=natural)})
        else:
            many = len(values) > _CHOICES
            found.append({"key": key, "range": [values[0], values[-1]]} if many else {"key": key, "values": values})
    return found


def packed(contents: Contents, directory: Path, shared: Mapping[str, str]) -> str:
    """What is shown only of the open run. Compressed, so that 1,000 runs of 100 classes stay small."""
    result = contents.results[directory]
    facts = [[Measure.named(name).label, Measure.named(name).text([x])] for name, x in measures.scores(result).items()]
    if result.state_bytes is not None:
        facts.append(["Memory", measures.size(result.state_bytes)])
    if result.seconds:
        facts.append(["Time", measures.time(measures.measured(result)[measures.SECONDS])])
    settings = {key: setting_text(value) for key, value in visible_settings(result).items()}
    settings = {key: text for key, text in settings.items() if key != "split" and shared.get(key) != text}
    details = {
        "name": result.name or contents.label(directory),
        "about": f"Scored on {result.split} data, with seed {seed_of(result)}; {ending(result)}",
        "facts": facts,
        "settings": [f"{key}={text}" for key, text in settings.items()],
        "accuracy": _rounded("accuracy", result.accuracy),
        "chance": _rounded("accuracy", result.chance),
        "own": [[name, _rounded(name, curve)] for name, curve in own_curves(result).items()],
        "classes": list(map(str, result.classes)),
        "byClass": [_rounded("accuracy", column) for column in zip(*result.class_accuracy, strict=True)],
        "labels": list(map(str, result.labels)),
        "confusion": result.confusion,
    }
    return base64.b64encode(gzip.compress(json.dumps(details, separators=(",", ":")).encode(), 3, mtime=0)).decode()
