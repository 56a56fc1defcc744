"""The W&B dashboard, as code."""

from typing import Any

from glnpipe.config.schema import Wandb
from glnpipe.support.errors import UserError
from glnpipe.tracking.runs import client, logged_in


def workspace(entity: str, project: str) -> Any:
    client()
    import wandb_workspaces.reports.v2 as wr
    import wandb_workspaces.workspaces as ws

    curves = [
        wr.LinePlot(
            title=f"{title} by {group}",
            x="phase",
            y=[metric],
            groupby=wr.Config(f"{group}.name"),
            groupby_aggfunc="mean",
        )
        for metric, title in (("accuracy", "Mean accuracy"), ("bwt", "Backward transfer"))
        for group in ("scenario", "encoder")
    ]
    classes = wr.LinePlot(title="Accuracy of each class", x="phase", metric_regex="^class_accuracy/.*")
    accuracy, bwt = wr.SummaryMetric("final_accuracy"), wr.SummaryMetric("bwt")
    axes: list[Any] = [wr.Config("learner.lr"), wr.Config("gating.prototypes"), wr.Config("model.layers"), accuracy]
    search = [
        wr.ParallelCoordinatesPlot(
            columns=[wr.ParallelCoordinatesPlotColumn(axis, log=axis is axes[0]) for axis in axes]
        ),
        wr.ParameterImportancePlot(with_respect_to="final_accuracy"),
        wr.ScatterPlot(title="Accuracy against backward transfer", x=bwt, y=accuracy),
    ]
    sections: dict[str, Any] = {
        "Phases": curves,
        "Classes": [classes],
        "Search": search,
        "Runs": [wr.RunComparer(diff_only=True)],
    }
    return ws.Workspace(
        name="glnpipe",
        entity=entity,
        project=project,
        sections=[ws.Section(name=name, panels=panels, is_open=True) for name, panels in sections.items()],
        settings=ws.WorkspaceSettings(x_axis="phase", max_runs=30),
        runset_settings=ws.RunsetSettings(order=[ws.Ordering(ws.Summary("final_accuracy"), ascending=False)]),
    )


def save(settings: Wandb) -> list[str]:
    """Create the workspace on the server, and return its URL."""
    try:
        if logged_in():
            entity = settings.entity or client().Api().default_entity
            return [workspace(entity, settings.project or "glnpipe").save().url]
    except Exception as error:
        raise UserError(
            f"W&B did not save the workspace ({error}). Check wandb.entity, wandb.project and the network."
        ) from error
    raise UserError(
        "The dashboard lives on a W&B server: run `wandb login` first. Without one, use `glnpipe report DIR`."
    )
