"""Tables of results: the summary of any directory, and those of a reproduction."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from glnpipe.config.schema import flatten
from glnpipe.report.formats import Table, as_csv, latex_document
from glnpipe.results.layout import read_index
from glnpipe.results.record import Result
from glnpipe.support.files import bundled, write_text
from glnpipe.support.text import percent, short

_SUMMARY_ROWS = 30
_SUMMARY_SCORES = {"Final": "final_accuracy", "Average": "average_accuracy", "BWT": "bwt", "Forgetting": "forgetting"}


def differences(results: Iterable[Result]) -> list[dict[str, Any]]:
    """For each result, the settings that are not the same in all that have them."""
    hidden = re.compile(r"versions\.|scenario\.counts\.|encoder\.trained_on|.*\._target_")
    flat = (flatten(result.config) for result in results)
    configs = [{key.removesuffix(".name"): v for key, v in each.items() if not hidden.match(key)} for each in flat]
    values = defaultdict(set)
    for config in configs:
        for key, value in config.items():
            values[key].add(json.dumps(value))
    sources = {json.dumps([v for key, v in c.items() if key.startswith(("dataset", "encoder"))]) for c in configs}
    if len(values["fingerprint"]) <= len(sources):  # it is shown only where a file has changed between runs
        del values["fingerprint"]
    return [{key: v for key, v in config.items() if len(values[key]) > 1 and v is not None} for config in configs]


def summary(results: dict[str, Result]) -> Table:
    """The best settings, test scores first. Runs that differ only in their seed share a row; a seed counts once."""
    complete = [result for result in results.values() if result.state == "complete"]
    groups: dict[str, dict[int, Result]] = defaultdict(dict)
    shown: dict[str, dict[str, Any]] = {}
    for result, settings in zip(complete, differences(complete), strict=True):
        identity = json.dumps(result.config | {"seed": None, "versions": None})
        groups[identity][result.config.get("seed", 0)], shown[identity] = result, settings | {"split": result.split}
    order = sorted(
        groups, key=lambda key: (shown[key]["split"], -np.mean([r.accuracy[-1] for r in groups[key].values()]))
    )
    order = order[:_SUMMARY_ROWS]
    keys = list(dict.fromkeys(key for identity in order for key in shown[identity] if key not in ("seed", "split")))
    rows = []
    for identity in order:
        runs, cells = groups[identity].values(), (short(shown[identity].get(key, "")) for key in (*keys, "split"))
        scores = (percent(*(getattr(run, name) for run in runs)) for name in _SUMMARY_SCORES.values())
        rows.append([*cells, str(len(runs)), *scores])
    return Table("Summary", [*keys, "Split", "Seeds", *_SUMMARY_SCORES], rows)


def _published() -> dict[tuple[str, str], list[str]]:
    with (bundled("sweeps") / "tables" / "published.csv").open(newline="") as file:
        return {(table, row): values for table, row, *values in csv.reader(file)}


def _by_phase(runs: list[Result], phases: int) -> list[list[Any]]:
    """The seeds' values in each of the columns T1, T2, ... and BWT."""
    return [
        *([run.accuracy[t] for run in runs if t < len(run.accuracy)] for t in range(phases)),
        [run.bwt for run in runs],
    ]


def _counts(title: str, result: Result) -> Table:
    rows: list[list[Any]] = [
        [str(label), *counts] for label, *counts in zip(result.classes, *result.train_counts, strict=True)
    ]
    rows.append(["Total", *map(sum, result.train_counts)])
    header = ["Class", *(f"T{t + 1}" for t in range(len(result.train_counts))), "Total"]
    return Table(title, header, [[name, *(str(n or "") for n in counts), str(sum(counts))] for name, *counts in rows])


def write_reproduction(root: Path, results: dict[str, Result]) -> dict[str, Table]:
    """Write the tables that `root`'s index lays out, from whichever of their runs have completed."""
    if not (index := read_index(root)):
        return {}
    complete = {directory: result for directory, result in results.items() if result.state == "complete"}
    most = max((len(result.accuracy) for result in complete.values()), default=0)
    tables, means, published = {}, [], _published()
    for name, layout in sorted(index.items()):
        cells = {
            row: {
                column: [complete[d] for d in directories if d in complete] for column, directories in columns.items()
            }
            for row, columns in layout.cells.items()
        }
        columns = list(next(iter(cells.values())))
        if layout.counts:
            for run in cells[layout.counts][""][:1]:
                tables[name] = _counts(layout.title, run)
        elif columns != [""]:
            rows = [
                [row, *(percent(*(run.final_accuracy for run in runs)) for runs in cell.values())]
                for row, cell in cells.items()
            ]
            tables[name] = Table(layout.title, ["", *columns], rows)
        else:
            phases = max((len(run.accuracy) for cell in cells.values() for run in cell[""]), default=0)
            tables[name] = Table(layout.title, ["", *(f"T{t + 1}" for t in range(phases)), "BWT"], [])
            for row, cell in cells.items():
                tables[name].rows.append([row, *(percent(*values) for values in _by_phase(cell[""], phases))])
                if len(theirs := published.get((name, row), [])) == phases + 1:
                    tables[name].rows.append([f"{row} (thesis)", *theirs])
                means.append([name, row, *(percent(*values).partition(" ")[0] for values in _by_phase(cell[""], most))])
    for name, table in tables.items():
        table.write(root / "tables" / name)
    if means:
        write_text(root / "tables.csv", as_csv([["table", "row", *(f"T{t + 1}" for t in range(most)), "bwt"], *means]))
    write_text(root / "tables.tex", latex_document(tables.values()))
    return tables
