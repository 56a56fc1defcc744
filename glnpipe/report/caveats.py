"""What a reader must know before taking a score or a winner at face value."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from glnpipe.report.trials import progress, standing
from glnpipe.results.record import Result
from glnpipe.support.text import count, short

if TYPE_CHECKING:
    from glnpipe.report.reading import Contents, Sheet
    from glnpipe.results.study import Search


def of_runs(results: Collection[Result]) -> list[str]:
    return [*_copies(results), *_unused_cells(results)]


def _copies(results: Iterable[Result]) -> list[str]:
    """Where a score may reward mere memory."""
    share = max((result.repeated_share or 0 for result in results), default=0)
    if share <= 0.01:
        return []
    return [f"{share:.0%} of the scored samples equal a training sample. If they are copies, the scores are too high."]


def _unused_cells(results: Iterable[Result]) -> list[str]:
    """Where a GLN's score says nothing about its cells."""
    judged = [result for result in results if result.metrics.get("trust")]
    linear = [result for result in judged if not _last(result, "trust") and not _last(result, "solved_trust")]
    if not linear:
        return []
    runs = "this run" if len(judged) == 1 else f"{len(linear)} of {count(len(judged), 'GLN run')}"
    return [f"In {runs} the cells did not help, so the final score is that of the base prediction alone (trust 0)."]


def of_trials(results: Iterable[Result]) -> list[str]:
    """Where the settings that most searches vary had no effect."""
    trust = [_last(result, "trust") for result in results if result.metrics.get("trust")]
    if trust.count(0) <= len(trust) / 2:
        return []
    return [
        f"In {trust.count(0)} of {count(len(trust), 'GLN run')} the online cells did not help (trust 0), so lr, rule, "
        "gating and layers left the final score unchanged. learner.holdout=0 scores those cells alone."
    ]


def _last(result: Result, measurement: str) -> float | None:
    return result.metrics.get(measurement, [None])[-1]


def of_search(search: Search) -> list[str]:
    """Where a winner is arbitrary, may be bettered by a wider range, or was ranked against other code."""
    lines = []
    if ranked := search.ranked:
        best = ranked[0]
        if len(ranked) > 1 and ranked[-1].values == best.values:
            lines.append("All completed trials have the same score, so the winner is merely the first.")
        elif edges := search.edges(best):
            values = ", ".join(f"{key}={short(best.params[key])}" for key in edges)
            lines.append(f"Trial {best.number} lies at an edge of the space ({values}). A wider range may do better.")
    if changes := search.manifest.changes:
        lines.append(f"The trials are not all alike. {' '.join(changes)}")
    return lines


def of_table(contents: Contents, sheet: Sheet) -> list[str]:
    """The caveats of each cell, and how far its search is while that goes on."""
    lines = []
    for row, cells in sheet.cells.items():
        for column, cell in cells.items():
            notes = of_runs(cell.runs.values())
            if cell.search and (search := contents.searches.get(cell.search)):
                is_finished = search.finished == search.total
                notes += of_search(search) if is_finished else [f"{progress(search)} {standing(search)}"]
            name = f"{row}, {column}" if column else row
            lines += [f"{name}: {note}" for note in notes]
    return lines
