"""The kinds of figure that need the data or a kept model, and not just results."""

import numpy as np
from matplotlib.figure import Figure

from glnpipe.config.migrations import current_target
from glnpipe.config.schema import Config, flatten
from glnpipe.data.features import Features
from glnpipe.learners import saving
from glnpipe.learners.gln.gating import Prototype
from glnpipe.learners.statistics import Scaler
from glnpipe.report.figures import Plan
from glnpipe.report.figures.canvas import cells, panels, wrapped
from glnpipe.report.groups import seed_of
from glnpipe.report.palette import COLOURS
from glnpipe.results.record import Result
from glnpipe.support.code import is_own_code
from glnpipe.support.errors import UserError

_PROTOTYPES = 50


def _targets(result: Result) -> list[str]:
    named = (value for key, value in flatten(result.settings()).items() if key.endswith(("._target_", ".rule")))
    return [current_target(name) for name in named if name]


def _features(result: Result) -> Features:
    """The features that a run learned from. Results may come from anyone, so they start no library's code."""
    if foreign := [name for name in _targets(result) if not is_own_code(name)]:
        raise UserError(f"It needs {foreign[0]}, which is neither in glnpipe nor in the working directory.")
    config = Config.parse(result.settings())
    data = Features(config.dataset, config.encoder)
    if data.key != result.config.get("fingerprint"):
        raise UserError(f"The features have changed since {result.name} was run. Repeat the command that ran it.")
    return data


def separability(figure: Figure, plan: Plan) -> None:
    """How the first three classes fall among random prototypes; one panel for each cell."""
    for axes, runs in zip(panels(figure, list(cells(plan)), sharey=True), cells(plan).values(), strict=True):
        result = next(iter(runs.values()))
        data = _features(result)
        sample = np.flatnonzero(~data.is_test)[:10_000]
        scaler, gating = Scaler(data.width, by_range=False), Prototype(prototypes=_PROTOTYPES)
        gating.build(data.width, 1, np.random.default_rng([seed_of(result), 0]))
        scaler.learn(data.x[sample])
        (regions,) = gating.locate(scaler(data.x[sample]))
        bars = []
        for number in range(min(len(data.classes), 3)):
            own = regions[data.y[sample] == number]
            shares = 100 * np.bincount(own, minlength=_PROTOTYPES) / max(len(own), 1)
            bars.append(axes.bar(np.arange(_PROTOTYPES) + number * 0.3, shares, 0.3, color=COLOURS[number]))
        axes.set(xlabel="Nearest prototype", ylabel="Share of the class (%)")
        axes.legend(bars, [wrapped(label, 24) for label in data.classes[:3]])


def saliency(figure: Figure, plan: Plan) -> None:
    """A sample of each class above that class's saliency map, from the first cell."""
    name, runs = next(iter(cells(plan).items()))
    directory, result = next(iter(runs.items()))
    if not (directory / saving.FILE).exists() or result.config["encoder"]["name"] != "none":
        raise UserError(
            f"Saliency maps need a model that learned pixels. Give {name} keep_model=true and encoder=none."
        )
    data, own_code = _features(result), any(not target.startswith("glnpipe.") for target in _targets(result))
    model, _, labels, _ = saving.load(directory / saving.FILE, own_code)
    figure.set_size_inches(10, 2.6)
    for (above, below), label in zip(figure.subplots(2, min(len(labels), 10), squeeze=False).T, labels, strict=False):
        x = data.x[np.flatnonzero(data.y == data.classes.index(label))[-1:]]
        weights = model.saliency(x)[0][0, model.heads.labels.tolist().index(labels.index(label))]
        image, weights = (np.atleast_3d(values.reshape(data.sample_shape)).mean(2) for values in (x[0], weights))
        above.imshow(image, cmap="gray_r")
        below.imshow(weights, cmap="RdBu_r", vmin=-np.abs(weights).max(), vmax=np.abs(weights).max())
        above.set(title=wrapped(label, 11), xticks=[], yticks=[])
        below.set(xticks=[], yticks=[])
