"""The kinds of figure that a table file can ask for. Each draws some rows: {name: one directory for each seed}."""

from collections.abc import Callable
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glnpipe.config.schema import Config
from glnpipe.data.features import Features
from glnpipe.learners import saving
from glnpipe.learners.gln.gating import Prototype
from glnpipe.learners.statistics import Scaler
from glnpipe.results.record import Result
from glnpipe.support.files import atomic

Runs = list[tuple[Config, Path]]
Rows = dict[str, Runs]


def _results(runs: Runs) -> list[Result]:
    return [Result.read(directory) for _, directory in runs]


def _by_phase(axes: Axes, phases: int, label: str) -> None:
    axes.set(xlabel="Phase", ylabel=label, ylim=(0, 102), xticks=range(1, phases + 1, -(-phases // 15)))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, ncols=-(-len(axes.lines) // 15) or 1)


def curves(figure: Figure, rows: Rows) -> None:
    """Mean accuracy by phase, in a band of one deviation over seeds."""
    axes = figure.subplots()
    for name, runs in rows.items():
        values = 100 * np.array([result.accuracy for result in _results(runs)])
        phases, mean = np.arange(values.shape[1]) + 1, values.mean(0)
        (line,) = axes.plot(
            phases, mean, "--" if name == "random" else "o-", label=name, color="grey" if name == "random" else None
        )
        if len(values) > 1:
            axes.fill_between(
                phases,
                *(mean + sign * values.std(0, ddof=1) for sign in (-1, 1)),
                color=line.get_color(),
                alpha=0.15,
                lw=0,
            )
    _by_phase(axes, len(mean), "Mean accuracy (%)")


def classes(figure: Figure, rows: Rows) -> None:
    """The accuracy on each class or task by phase, as a mean over seeds; one panel for each row."""
    for axes, (name, runs) in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows.items(), strict=True):
        results = _results(runs)
        values = 100 * np.array([result.class_accuracy for result in results], float).mean(0)
        axes.plot(np.arange(len(values)) + 1, values, "o-", label=list(map(str, results[0].classes)))
        axes.set_title(name if len(rows) > 1 else "")
        _by_phase(axes, len(values), "Accuracy (%)")


def _shares(runs: Runs) -> tuple[np.ndarray, list[str]]:
    result = _results(runs[:1])[0]
    counts = np.array(result.train_counts)
    return 100 * counts / counts.sum(1, keepdims=True), list(map(str, result.classes))


def shares(figure: Figure, rows: Rows) -> None:
    """Each class's share of each phase; one panel for each row."""
    for axes, (name, runs) in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows.items(), strict=True):
        values, labels = _shares(runs)
        for share, top, label in zip(values.T, values.cumsum(1).T, labels, strict=True):
            axes.bar(np.arange(len(values)) + 1, share, bottom=top - share, label=label)
        axes.set_title(name)
        _by_phase(axes, len(values), "Share of the phase (%)")


def first_class(figure: Figure, rows: Rows) -> None:
    """The first class's share of each phase."""
    axes = figure.subplots()
    for name, runs in rows.items():
        values, labels = _shares(runs)
        axes.plot(np.arange(len(values)) + 1, values[:, 0], "o-", label=name, clip_on=False)
    _by_phase(axes, len(values), f"Share of class {labels[0]} (%)")


def separability(figure: Figure, rows: Rows) -> None:
    """How the first three classes fall among 50 random prototypes; one panel for each row."""
    for axes, (name, runs) in zip(
        figure.subplots(1, len(rows), squeeze=False, sharey=True)[0], rows.items(), strict=True
    ):
        config = runs[0][0]
        data = Features(config.dataset, config.encoder)
        sample = np.flatnonzero(~data.is_test)[:10_000]
        scaler, gating = Scaler(data.width, by_range=False), Prototype(prototypes=50)
        gating.build(data.width, 1, (config.seed, 0), "cpu")
        scaler.learn(data.x[sample])
        (regions,) = gating.locate(scaler(data.x[sample]))
        for number, label in enumerate(data.classes[:3]):
            own = regions[data.y[sample] == number]
            axes.bar(
                np.arange(50) + number * 0.3,
                100 * np.bincount(own, minlength=50) / max(len(own), 1),
                0.3,
                label=str(label),
            )
        axes.set(title=name, xlabel="Nearest prototype", ylabel="Share of the class (%)")
        axes.legend(frameon=False)


def saliency(figure: Figure, rows: Rows) -> None:
    """A sample of each class above that class's saliency map. The row needs keep_model and encoder=none."""
    config, directory = next(iter(rows.values()))[0]
    data, (model, _, labels, _) = (Features(config.dataset, config.encoder), saving.load(directory / saving.FILE))
    figure.set_size_inches(10, 2.6)
    for (above, below), label in zip(figure.subplots(2, min(len(labels), 10), squeeze=False).T, labels, strict=False):
        x = data.x[np.flatnonzero(data.y == data.classes.index(label))[-1:]]
        weights = model.saliency(x)[0][0, model.heads.labels.tolist().index(labels.index(label))]
        image, weights = (np.atleast_3d(values.reshape(data.sample_shape)).mean(2) for values in (x[0], weights))
        above.imshow(image, cmap="gray_r")
        below.imshow(weights, cmap="RdBu_r", vmin=-np.abs(weights).max(), vmax=np.abs(weights).max())
        above.set(title=str(label), xticks=[], yticks=[])
        below.set(xticks=[], yticks=[])


KINDS: dict[str, Callable[[Figure, Rows], None]] = {
    kind.__name__: kind for kind in (curves, classes, shares, first_class, separability, saliency)
}


def draw(kind: str, title: str, rows: Rows, path: Path) -> None:
    with matplotlib.rc_context(
        {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False, "lines.markersize": 4}
    ):
        panels = len(rows) if kind in ("classes", "shares", "separability") else 1
        figure = Figure((2 + 5.5 * panels, 4.2), layout="constrained")
        KINDS[kind](figure, rows)
        figure.suptitle(title)
        with atomic(path) as scratch:
            figure.savefig(scratch, dpi=140)
