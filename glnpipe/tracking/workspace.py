"""The W&B dashboard, as code. A mean is only ever taken over the replicates of one setting."""

import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from glnpipe.config.schema import Wandb
from glnpipe.results.metrics import METRICS
from glnpipe.support.errors import UserError
from glnpipe.tracking import records
from glnpipe.tracking.settings import resolved_online

os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # read when W&B is imported

import wandb_workspaces.reports.v2 as wr
import wandb_workspaces.workspaces as ws

from glnpipe.tracking.client import Client
from glnpipe.tracking.upload import Upload

_NEWEST_TRIAL = """query NewestTrial($project: String!, $entity: String!, $filters: JSONString) {
  project(name: $project, entityName: $entity) {
    runs(filters: $filters, order: "-created_at", first: 1) { edges { node { group config } } }
  }
}"""
# Filters are text, since the library's objects for them rename `state` to `State`. Runs of 0.1.0 have no `record`
# until they are synced, nor the keys that tell replicates from other runs.
_COMPLETE = "SummaryMetric('state') == 'complete' and SummaryMetric('record') != None"
_GROUPS = "dataset", "encoder", "scenario", "learner", "gating", "model"
_CURVES = {"accuracy": "Accuracy"} | {name: metric.title for name, metric in METRICS.items() if metric.curve}


def save(settings: Wandb) -> list[str]:
    """Create the views on the server, with the thesis's figures as runs of their own, and return their URLs."""
    settings = resolved_online(settings)
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, ThreadPoolExecutor(8) as pool:
            client, published = Client(settings, Path(scratch)), records.published()
            list(pool.map(lambda record: Upload(client, record.subject).send(record), published))
            place = {"entity": client.entity, "project": settings.project}
            views = [search_view(place, *_newest_trial(client)), comparison_view(place)]
            views += [table_view(place, table) for table in sorted({record.cells[0].table for record in published})]
            return [view.save().url for view in views]
    except UserError as error:
        raise UserError(
            "The dashboard lives on a W&B server: run `wandb login` first. Without one, use `glnpipe report DIR`."
        ) from error
    except Exception as error:
        raise UserError(
            f"W&B did not save the dashboard ({error}). Check wandb.entity, wandb.project and the network."
        ) from error


def _newest_trial(client: Client) -> tuple[str | None, dict[str, Any]]:
    """Its group and its config, if the project has a search."""
    edges = client.ask(_NEWEST_TRIAL, "project", "runs", "edges", filters=json.dumps({"jobType": "trial"}))
    if not edges:
        return None, {}
    trial = edges[0]["node"]
    return trial["group"], {key: entry.get("value") for key, entry in json.loads(trial["config"]).items()}


def search_view(place: dict[str, Any], group: str | None, config: dict[str, Any]) -> ws.Workspace:
    """The trials of one search, each on its own, and the winner. `config` is that of one of the trials."""
    about = config.get("glnpipe") or {"objectives": ["final_accuracy"], "parameters": []}
    objective = about["objectives"][0]
    trade_off = wr.ScatterPlot(x=wr.SummaryMetric("bwt"), y=wr.SummaryMetric("final_accuracy"))
    sections: dict[str, list[Any]] = {
        "Trials, on the validation split": [*_curves(), trade_off],
        "Winner": [wr.BarPlot(title="The winner", metrics=[f"validation/{objective}", f"test/{objective}"])],
        "Runs": [wr.RunComparer(diff_only=True)],
    }
    filters = "JobType in ['trial', 'search'] and SummaryMetric('state') in ['running', 'complete']"
    if group:
        filters += f" and Group == {group!r}"
        keys = [key for key in about["parameters"] if key.partition(".")[0] in config]
        axes: list[Any] = [wr.Config(f"{key}.name" if key in _GROUPS else key) for key in keys]
        columns = [wr.ParallelCoordinatesPlotColumn(axis) for axis in [*axes, wr.SummaryMetric(objective)]]
        sections["Parameters"] = [
            wr.ParallelCoordinatesPlot(columns=columns),
            wr.ParameterImportancePlot(with_respect_to=objective),
        ]
    order = [ws.Ordering(ws.Summary(objective), ascending=not METRICS[objective].higher_is_better)]
    return _view(place, "glnpipe: search", sections, ws.RunsetSettings(filters=filters, order=order))


def comparison_view(place: dict[str, Any]) -> ws.Workspace:
    """Complete runs on the test set, by benchmark. They are not ranked, since these are test scores."""
    variant = wr.Config("glnpipe.variant")
    sections = {
        "Phases": _curves(variant),
        "Scores": [_bars(name, variant) for name in METRICS],
        "Classes": [
            wr.LinePlot(title="Accuracy of each class", x="phase", metric_regex="^class_accuracy/.*", **_mean(variant)),
            wr.WeavePanelSummaryTable(table_name="class_by_phase"),
            wr.WeavePanelSummaryTable(table_name="confusion"),
        ],
    }
    runs = ws.RunsetSettings(
        filters=f"JobType in ['run', 'confirmation'] and Config('split') == 'test' and {_COMPLETE}",
        groupby=[ws.Config("glnpipe.benchmark"), ws.Config("glnpipe.variant")],
    )
    return _view(place, "glnpipe: comparison", sections, runs)


def table_view(place: dict[str, Any], table: str) -> ws.Workspace:
    """Each row of one of the thesis's tables, as measured and as published."""
    key = records.table_key(table)
    line = wr.Config(f"glnpipe.tables.{key}.line")
    panels = [_curves(line)[0], _bars("final_accuracy", line), _bars("bwt", line)]
    runs = ws.RunsetSettings(filters=f"Tags() in [{key!r}] and {_COMPLETE}", groupby=[ws.Config(line.name)])
    return _view(place, f"glnpipe: table {table} of the thesis", {f"Table {table}": panels}, runs)


def _mean(replicates: wr.Config | None) -> dict[str, Any]:
    return {"groupby": replicates, "groupby_aggfunc": "mean", "groupby_rangefunc": "stddev"} if replicates else {}


def _curves(replicates: wr.Config | None = None) -> list[wr.LinePlot]:
    return [wr.LinePlot(title=title, x="phase", y=[name], **_mean(replicates)) for name, title in _CURVES.items()]


def _bars(name: str, replicates: wr.Config) -> wr.BarPlot:
    return wr.BarPlot(title=METRICS[name].title, metrics=[name], **_mean(replicates))


def _view(place: dict[str, Any], name: str, sections: dict[str, Any], runs: ws.RunsetSettings) -> ws.Workspace:
    return ws.Workspace(
        name=name,
        sections=[ws.Section(name=title, panels=panels, is_open=True) for title, panels in sections.items()],
        settings=ws.WorkspaceSettings(x_axis="phase", max_runs=30),
        runset_settings=runs,
        **place,
    )
