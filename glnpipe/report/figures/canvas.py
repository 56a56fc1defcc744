"""What the figures share: their style, panels, legends and axes."""

import itertools
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from glnpipe.report.figures import Plan, Runs
from glnpipe.report.palette import COLOURS, GREY

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' text stays text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "grid.color": "#e8ebef",
    "legend.frameon": False,
    "lines.markersize": 3.5,
}
_ACROSS = 3  # panels


def wrapped(text: Any, width: int = 40) -> str:
    return textwrap.fill(str(text), width)


def cells(plan: Plan) -> dict[str, Runs]:
    """The plan's cells by name, for a figure that gives each its own panel."""
    return {
        ", ".join(filter(None, [row, column])): runs
        for column, rows in plan.columns.items()
        for row, runs in rows.items()
    }


def panels(figure: Figure, titles: Sequence[str], width: float = 3.4, height: float = 3.0, **shared: Any) -> list[Axes]:
    """A panel under each title, three to a line. Sizes are in inches."""
    across = 2 if len(titles) == 4 else min(len(titles), _ACROSS)
    down = -(-len(titles) // across)
    figure.set_size_inches(2.6 + width * across, 0.5 + height * down)
    grid = list(figure.subplots(down, across, squeeze=False, **shared).flat)
    for axes, title in itertools.zip_longest(grid, titles):
        if title is None:
            axes.remove()
        else:
            axes.set_title(wrapped(title, 36))
    return grid[: len(titles)]


def styles(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A colour and a dash for each name. Guessing is grey."""
    names = list(dict.fromkeys(names))
    choices = itertools.cycle(itertools.product(["-", "--", ":", "-."], COLOURS))
    chosen = {name: {"color": colour, "linestyle": dash} for name, (dash, colour) in zip(names, choices, strict=False)}
    if "random" in chosen:
        chosen["random"] = {"color": GREY, "linestyle": "--"}
    return chosen


def legend(figure: Figure, handles: dict[str, Any]) -> None:
    """One legend for all panels, to their right. The figure grows to hold it."""
    box = figure.legend(list(handles.values()), [wrapped(name, 30) for name in handles], loc="outside right center")
    extent = box.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
    width, height = figure.get_size_inches()
    figure.set_size_inches(width + max(extent.width - 1.5, 0), max(height, extent.height + 1))


def by_phase(axes: Axes, label: str) -> None:
    axes.set(xlabel="Phase", ylabel=wrapped(label, 32))
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
