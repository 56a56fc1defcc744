"""Drawing a plan, and the kinds of figure that need only results."""

import itertools
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import NullFormatter

from glnpipe.report.figures import Plan, Runs
from glnpipe.report.figures.canvas import STYLE, by_phase, cells, legend, panels, styles, wrapped
from glnpipe.report.measures import BYTES, Measure, size, values_of
from glnpipe.report.palette import COLOURS
from glnpipe.report.statistics import band, estimate
from glnpipe.support.files import atomic

_MARKED_PHASES = 25
_NAMED_CLASSES = len(COLOURS)  # more are drawn as a heat map


def _marker(phases: int) -> str:
    return "o" if phases <= _MARKED_PHASES else ""


def _splits(rows: dict[str, Runs]) -> str:
    return " and ".join(sorted({result.split for runs in rows.values() for result in runs.values()}))


def _has_replicates(plan: Plan) -> bool:
    return any(len(runs) > 1 for runs in cells(plan).values())


def curves(figure: Figure, plan: Plan) -> None:
    """Mean accuracy by phase, in a band of one deviation over replicates; one panel for each column."""
    style, handles = styles(row for rows in plan.columns.values() for row in rows), {}
    for axes, rows in zip(panels(figure, list(plan.columns)), plan.columns.values(), strict=True):
        for row, runs in rows.items():
            mean, deviation = band([result.accuracy for result in runs.values()])
            phases = np.arange(len(mean)) + 1
            (handles[row],) = axes.plot(phases, 100 * mean, marker=_marker(len(mean)), **style[row])
            if deviation is not None:
                edges = 100 * (mean - deviation), 100 * (mean + deviation)
                outline = 0 if len(phases) > 1 else 8  # a single phase has no area to fill
                axes.fill_between(phases, *edges, color=style[row]["color"], alpha=0.15, linewidth=outline)
        by_phase(axes, f"Mean {_splits(rows)} accuracy (%)")
        axes.grid(axis="y")
    if _has_replicates(plan):
        figure.supxlabel("Bands: one sample deviation over replicates", fontsize=8, color="dimgrey")
    legend(figure, handles)


def scores(figure: Figure, plan: Plan) -> None:
    """Each row's replicates, their mean and its 95% interval; one panel for each metric and column."""
    style = styles(row for rows in plan.columns.values() for row in rows)
    labels = [wrapped(row, 30) for row in style]
    height = 1 + len(labels) * (0.14 + 0.13 * max(label.count("\n") + 1 for label in labels))
    wanted = [(metric, column) for metric in plan.metrics for column in plan.columns]
    grid = panels(figure, [column for _, column in wanted], height=height, sharey=True)
    for axes, (metric, column) in zip(grid, wanted, strict=True):
        measure = Measure.named(metric)
        for place, row in enumerate(style):
            values = [measure.scaled(value) for value in values_of(metric, plan.columns[column].get(row, {}).values())]
            if len(values) > 1:
                found = estimate(values)
                axes.plot(np.array([found.low, found.high]), [place, place], color=style[row]["color"])
                axes.plot(values, [place] * len(values), "|", color="black", alpha=0.5, markersize=8)
            if values:
                axes.plot(np.mean(values), place, "o", color=style[row]["color"], markersize=6)
        axes.set_yticks(range(len(labels)), labels)
        axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=wrapped(f"{measure.label}, on {_splits(plan.columns[column])}"))
        axes.grid()
    if _has_replicates(plan):
        figure.supxlabel("Dots: means. Lines: 95% intervals. Ticks: replicates", fontsize=8, color="dimgrey")


def memory(figure: Figure, plan: Plan) -> None:
    """Each row's mean and its 95% interval, against what the learner holds; one panel for each metric and column."""
    style, handles = styles(row for rows in plan.columns.values() for row in rows), {}
    markers = dict(zip(style, itertools.cycle("osD^vPX"), strict=False))  # colours alone run out
    wanted = [(metric, column) for metric in plan.metrics for column in plan.columns]
    for axes, (metric, column) in zip(panels(figure, [column for _, column in wanted]), wanted, strict=True):
        measure, places = Measure.named(metric), []
        for row, runs in plan.columns[column].items():
            values = [measure.scaled(value) for value in values_of(metric, runs.values())]
            if values and (sizes := values_of(BYTES, runs.values())):
                found, colour = estimate(values), style[row]["color"]
                places.append(max(np.median(sizes), 1))
                (handles[row],) = axes.plot(places[-1], found.mean, markers[row], color=colour, markersize=6)
                if len(values) > 1:
                    axes.plot([places[-1]] * 2, np.array([found.low, found.high]), color=colour, linewidth=1)
        _by_bytes(axes, places or [1])
        axes.set_ylabel(wrapped(f"{measure.label}, on {_splits(plan.columns[column])}", 32))
        axes.grid()
    if _has_replicates(plan):
        figure.supxlabel("Dots: means, at the median memory. Lines: 95% intervals", fontsize=8, color="dimgrey")
    legend(figure, handles)


def _by_bytes(axes: Axes, sizes: list[float]) -> None:
    """A logarithmic axis of whole decades, so that at least two are marked."""
    low, high = np.floor(np.log10(min(sizes) / 1.2)), np.ceil(np.log10(max(sizes) * 1.2))
    axes.set(xscale="log", xlim=(10**low, 10**high), xlabel="Memory held")
    axes.xaxis.set_major_formatter(lambda value, _: size(value))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.locator_params("x", numticks=6)


def _class_names(runs: Runs) -> list[str]:
    """Replicates that meet the classes in different orders are averaged by place in the order."""
    first, *others = (result.classes for result in runs.values())
    if all(classes == first for classes in others):
        return list(map(str, first))
    return [f"arrival {place + 1}" for place in range(len(first))]


def _heat_map(axes: Axes, values: np.ndarray, names: list[str], top: float) -> AxesImage:
    """`values` is [phase, class], and `top` is the end of the colour scale."""
    extent = (0.5, len(values) + 0.5, len(names) - 0.5, -0.5)
    image = axes.imshow(values.T, cmap="viridis", aspect="auto", interpolation="none", extent=extent, vmin=0, vmax=top)
    ticks = range(0, len(names), -(-len(names) // 15))
    axes.set_yticks(ticks, [_clipped(names[tick]) for tick in ticks])
    by_phase(axes, "")
    return image


def _clipped(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:12]}…{name[-11:]}"


def _by_class(
    figure: Figure, plan: Plan, label: str, values: Callable[[Runs], tuple[np.ndarray, list[str]]], stacked: bool
) -> None:
    """One panel for each cell. `values` gives a matrix [phase, class] in percent, and the classes' names."""
    found = {name: values(runs) for name, runs in cells(plan).items()}
    alike = len({tuple(names) for _, names in found.values()}) == 1
    many = any(len(names) > _NAMED_CLASSES for _, names in found.values())
    grid = panels(figure, list(found) if len(found) > 1 else [""], width=3.4 if alike and not many else 4.4)
    if many:
        highest = max(np.nanmax(matrix) for matrix, _ in found.values())
        if stacked:  # a class that is absent from a phase stays blank
            found = {name: (np.where(matrix > 0, matrix, np.nan), names) for name, (matrix, names) in found.items()}
        images = [_heat_map(axes, *each, highest) for axes, each in zip(grid, found.values(), strict=True)]
        figure.colorbar(images[0], ax=grid, label=label)
        return
    for axes, (matrix, names) in zip(grid, found.values(), strict=True):
        phases = np.arange(len(matrix)) + 1
        handles: dict[str, Any] = {}
        for name, colour, own, top in zip(names, COLOURS, matrix.T, matrix.cumsum(1).T, strict=False):
            if stacked:
                width = 0.8 if len(phases) <= _MARKED_PHASES else 1
                handles[name] = axes.bar(phases, own, width, bottom=top - own, color=colour)
            else:
                (handles[name],) = axes.plot(phases, own, marker=_marker(len(phases)), color=colour)
        by_phase(axes, label)
        if not alike:
            texts = [wrapped(name, 16) for name in names]
            axes.legend(list(handles.values()), texts, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
        elif axes is grid[-1]:
            legend(figure, handles)


def _class_accuracy(runs: Runs) -> tuple[np.ndarray, list[str]]:
    phases = min(len(result.accuracy) for result in runs.values())
    values = np.array([result.class_accuracy[:phases] for result in runs.values()], float)
    return 100 * values.mean(0), _class_names(runs)


def _class_shares(runs: Runs) -> tuple[np.ndarray, list[str]]:
    result = next(iter(runs.values()))
    counts = np.array(result.train_counts)
    return 100 * counts / counts.sum(1, keepdims=True), list(map(str, result.classes))


def classes(figure: Figure, plan: Plan) -> None:
    """The accuracy on each class or task by phase, as a mean over replicates."""
    _by_class(figure, plan, "Accuracy (%)", _class_accuracy, stacked=False)


def shares(figure: Figure, plan: Plan) -> None:
    """Each class's share of each phase, in the first replicate."""
    _by_class(figure, plan, "Share of the phase (%)", _class_shares, stacked=True)


def first_class(figure: Figure, plan: Plan) -> None:
    """The first class's share of each phase, in the first replicate; one panel for each column."""
    style, handles = styles(row for rows in plan.columns.values() for row in rows), {}
    for axes, rows in zip(panels(figure, list(plan.columns)), plan.columns.values(), strict=True):
        for row, runs in rows.items():
            share = _class_shares(runs)[0][:, 0]
            (handles[row],) = axes.plot(np.arange(len(share)) + 1, share, marker=_marker(len(share)), **style[row])
        by_phase(axes, "Share of the first class (%)")
    legend(figure, handles)


def _kind(name: str) -> Callable[[Figure, Plan], None]:
    ours = {kind.__name__: kind for kind in (curves, scores, memory, classes, shares, first_class)}
    if name in ours:
        return ours[name]
    from glnpipe.report.figures import of_data  # loads the learners

    return getattr(of_data, name)


def draw(plan: Plan, paths: Sequence[Path]) -> None:
    """Save the figure in each of these files, in the format of its suffix."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(layout="constrained")
        _kind(plan.kind)(figure, plan)
        figure.suptitle(textwrap.fill(plan.title, int(10 * figure.get_figwidth())), fontsize=11)
        for path in paths:
            with atomic(path) as scratch:
                figure.savefig(scratch, dpi=150, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)
            figure.set_layout_engine("none")  # it is laid out now
