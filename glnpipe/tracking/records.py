"""All that W&B is told about a result, a search or a published figure, as plain values."""

import csv
import re
import statistics
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from glnpipe.config.schema import flatten
from glnpipe.results.layout import MANIFEST
from glnpipe.results.record import FILE, SUPERSEDED, Result
from glnpipe.support.files import bundled, digest
from glnpipe.tracking.migrations import earlier_run_id
from glnpipe.tracking.places import Cell, place_of
from glnpipe.tracking.privacy import public

_BENCHMARK = "dataset", "holdout", "encoder", "scenario", "split"  # scores are comparable where these are equal


@dataclass
class Record:
    """One W&B run."""

    subject: str  # a digest of what was run; another subject in the same directory is another W&B run
    name: str
    job_type: str
    group: str | None
    state: str
    config: dict[str, Any]
    earlier_run_id: str | None = None  # if it was logged before there were receipts
    cells: list[Cell] = field(default_factory=list)
    rows: list[dict[str, float]] = field(default_factory=list)  # one for each phase
    summary: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, tuple[list[str], list[list[Any]]]] = field(default_factory=dict)  # name: columns, rows

    @property
    def tags(self) -> list[str]:
        return [self.state, *dict.fromkeys(table_key(cell.table) for cell in self.cells)]

    @cached_property
    def digest(self) -> str:
        return digest([self.name, self.job_type, self.group, self.tags, self.config, self.rows, self.summary])


def plain(label: int | str) -> str:
    """A label as part of a metric's name. W&B may sort and filter only on Latin letters, digits and `_`.

    >>> plain("cat"), plain(7), plain("T-shirt/top")[:-6]
    ('cat', '7', 'T_shirt_top_')
    """
    name = re.sub(r"\W+", "_", public(str(label)), flags=re.ASCII)[:64]
    return name if name and name == str(label) else f"{name}_{digest(label)[:6]}"


def table_key(table: str) -> str:
    """The tag of a table's runs, and their key in `glnpipe.tables`."""
    return "table_" + re.sub(r"\W", "_", public(table), flags=re.ASCII)[:58]


def read(directory: Path) -> Record | None:
    """The record of the result or the search in a directory, if there is one."""
    if (directory / MANIFEST).exists():
        return of_search(directory)
    if not (directory / FILE).exists():
        return None
    record = of_result(directory, Result.read(directory))
    if (directory / SUPERSEDED).exists():
        record.state = "superseded"
    return record


def of_result(directory: Path, result: Result) -> Record:
    place, settings = place_of(directory), result.settings()
    flat = flatten(settings)  # a trial that could not be composed has only its parameters
    learner, *parts = (flat.get(f"{key}.name", "?") for key in ("learner", "dataset", "encoder", "scenario"))
    data = [settings.get(key) for key in _BENCHMARK] + [result.config.get("fingerprint")]
    benchmark = f"{', '.join([*parts, result.split])} #{digest(data)[:6]}"
    variant = digest([settings | {"seed": None}, data, result.sources])[:6]  # the same in replicates, and only in them
    about = {
        "benchmark": benchmark,
        "variant": f"{learner} on {', '.join(parts)} #{variant}",
        "identity": result.identity,
        "trial": result.trial,
        "parameters": place.manifest.get("parameters"),
        "objectives": place.manifest.get("objectives"),
        "tables": _in_tables(place.cells, f"#{variant}"),
    }
    summary = result.scores() | {"error": public(result.error), "state_bytes": result.state_bytes}
    return Record(
        subject=digest([place.manifest.get("study"), result.trial, settings]),
        name=public(result.name or directory.name),
        job_type=place.job_type,
        group=public(place.group),
        state=result.state,
        config=public(result.config | {"glnpipe": about}),
        earlier_run_id=earlier_run_id(place, result),
        cells=place.cells,
        rows=history(result),
        summary=summary | {f"seconds/{stage}": seconds for stage, seconds in result.seconds.items()},
        tables={} if result.state == "running" else _tables(result),
    )


def _in_tables(cells: list[Cell], note: str) -> dict[str, Any]:
    """A run's row and column in each table. Runs with the same `line` are replicates."""
    return {
        table_key(table): {"row": row, "column": column, "line": " ".join(filter(None, [row, column, note]))}
        for table, row, column in cells
    }


def history(result: Result) -> list[dict[str, float]]:
    """What is logged for each phase. Undefined values are left out."""
    curves = result.curves() | {f"metrics/{plain(name)}": curve for name, curve in result.metrics.items()}
    for column, label in enumerate(result.classes):
        curves[f"class_accuracy/{plain(label)}"] = [row[column] for row in result.class_accuracy]
    rows: list[dict[str, float]] = [{"phase": phase + 1} for phase in range(len(result.accuracy))]
    for name, curve in curves.items():
        for row, value in zip(rows, curve, strict=False):
            if value is not None:
                row[name] = value
    return rows


def _tables(result: Result) -> dict[str, tuple[list[str], list[list[Any]]]]:
    classes, labels = ([public(str(label)) for label in names] for names in (result.classes, result.labels))
    by_phase = [
        [phase, label, accuracy, samples]
        for phase, (accuracies, counts) in enumerate(zip(result.class_accuracy, result.train_counts, strict=False), 1)
        for label, accuracy, samples in zip(classes, accuracies, counts, strict=True)
        if accuracy is not None
    ]
    confusion = [
        [true, predicted, samples]
        for true, counts in zip(labels, result.confusion, strict=False)
        for predicted, samples in zip(labels, counts, strict=True)
        if samples
    ]
    tables = {
        "class_by_phase": (["phase", "class", "accuracy", "train_samples"], by_phase),
        "confusion": (["true", "predicted", "samples"], confusion),
    }
    return {name: (columns, rows) for name, (columns, rows) in tables.items() if rows}


def of_search(directory: Path) -> Record:
    """The winner and its scores. They count as superseded while an extended search has no new winner."""
    from glnpipe.results.study import Search

    search, place = Search.read(directory), place_of(directory)
    about = {"protocol": search.manifest.protocol, "tables": _in_tables(place.cells, "")}
    summary: dict[str, Any] = {"trials": search.finished, "winner": None, "command": None}
    if winner := search.winner:
        summary |= {"winner": winner.trial, "command": winner.command}
        summary |= {f"validation/{name}": value for name, value in winner.validation.items()}
        for name, values in winner.test.items():
            summary[f"test/{name}"] = statistics.fmean(values) if values else None
            summary[f"test_deviation/{name}"] = statistics.stdev(values) if len(values) > 1 else None
            summary["replicates"] = len(values)
        about["winner"] = search.values(search.ranked[0])
    return Record(
        subject=search.manifest.study,
        name=public(f"winner of {place.group}"),
        job_type=place.job_type,
        group=public(place.group),
        state="complete" if winner else "superseded",
        config=public({"glnpipe": about}),
        cells=place.cells,
        summary=public(summary),
    )


def published() -> list[Record]:
    """Each row of the thesis's tables, as it was printed."""
    records = []
    for line in csv.DictReader((bundled("sweeps") / "tables" / "published.csv").read_text("utf-8").splitlines()):
        cell = Cell(line.pop("table"), line.pop("row"), "")
        fractions = {key: round(float(percent) / 100, 6) for key, percent in line.items()}
        bwt = fractions.pop("bwt")
        accuracies = list(fractions.values())
        record = Record(
            subject=digest(cell),
            name=f"{cell.table} {cell.row}, published",
            job_type="published",
            group="published",
            state="complete",
            config={"glnpipe": {"tables": _in_tables([cell], "(published)")}},
            cells=[cell],
            rows=[{"phase": phase, "accuracy": accuracy} for phase, accuracy in enumerate(accuracies, 1)],
            summary={"final_accuracy": accuracies[-1], "bwt": bwt},
        )
        records.append(record)
    return records
