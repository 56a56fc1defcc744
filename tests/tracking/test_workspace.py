"""The views as the server gets them, held against the runs that it has."""

import json
import re
from pathlib import Path

import pytest
from tracking.made_up import result, running, stored

from glnpipe import UserError
from glnpipe.config.schema import Wandb, flatten
from glnpipe.results.layout import Layout, write_index
from glnpipe.results.record import Result
from glnpipe.tracking.sync import sync
from glnpipe.tracking.workspace import save


@pytest.fixture(autouse=True)
def wandb_forgets_its_settings(monkeypatch):
    import wandb

    monkeypatch.setenv("WANDB_DOCKER", "")
    yield
    wandb.teardown()


def value(run, section, name):
    if section == "config":
        return flatten(run.config).get(name.replace(".value", "", 1))
    return (run.summary if section == "summary" else run.about | {"group": run.about.get("groupName")}).get(name)


def passes(run, condition):
    found, wanted = value(run, **condition["key"]), condition["value"]
    if condition["op"] == "IN":
        return bool(set(found if isinstance(found, list) else [found]) & set(wanted))
    return {"=": found == wanted, "!=": found != wanted}[condition["op"]]


def keys_of(panel):
    """The section and name of each key that a panel reads."""
    config = panel["config"]
    names = [config.get(field) for field in ("xAxis", "yAxis", "targetKey")] + config.get("metrics", [])
    names += [column["accessor"] for column in config.get("columns", [])]
    names += re.findall(r'"val": "(class_by_phase|confusion|\w+_table)"', json.dumps(config))
    keys = [tuple(name.split(":")) if ":" in name else ("summary", name) for name in names if name]
    return [*keys, ("config", config["groupBy"])] if "groupBy" in config else keys


def test_each_view_shows_like_with_like_and_reads_only_what_its_runs_log(server):
    root = stored()
    trial = Result.read(root / "sweep/trials/0000")
    running(trial, 3).model_copy(update={"name": "pruned", "state": "pruned"}).write(root / "sweep/trials/0006")
    optional = {"interim_accuracy": [0.5], "auroc": [0.9, 0.8, None], "label_lag": 2, "arrivals": [0, 4, 9]}
    for seed in (0, 1):
        result(f"seed {seed}", seed, **optional).write(root / f"thesis/runs/{seed}")
    result("failed").failed("Diverged").write(root / "failed")
    result("on validation", config={"split": "validation"}).write(root / "validation")
    rows = {"4.2": "lr=0.05", "4.3": "[100,1]", "4.4": "prototypes=50", "4.5": "cir1+block4"}
    index = {table: Layout(title="", cells={row: {"": ["runs/0", "runs/1"]}}) for table, row in rows.items()}
    write_index(root / "thesis", index)
    sync(root, Wandb())
    logged = len(server.runs)

    urls = save(Wandb())
    assert len(urls) == len(server.views) == 6
    assert all(url.startswith(f"{server.url}/team/glnpipe?") for url in urls)
    shown = {}
    for view in server.views:
        spec = json.loads(view["spec"])["section"]
        (runset,) = spec["runSets"]
        runs = [run for run in server.runs.values() if all(passes(run, test) for test in runset["filters"]["filters"])]
        shown[view["displayName"].removeprefix("glnpipe: ")] = {run.about["displayName"]: run for run in runs}
        panels = [panel for section in spec["panelBankConfig"]["sections"] for panel in section["panels"]]
        for key in [key for panel in panels for key in keys_of(panel)]:
            assert any(value(run, *key) is not None for run in runs), (view["displayName"], key)
        for pattern in filter(None, (panel["config"].get("metricRegex") for panel in panels)):
            assert all(any(re.match(pattern, key) for key in run.summary) for run in runs)

        means = {panel["config"]["groupBy"] for panel in panels if "groupBy" in panel["config"]}
        for key in means | {key["name"] for key in runset["grouping"][-1:]}:
            settings = {}
            for run in runs:
                assert (group := value(run, "config", key))
                own = run.config | {"seed": None, "glnpipe": None, "_wandb": None}
                assert settings.setdefault(group, own) == own

    assert set(shown["search"]) == {f"trial {n}" for n in range(6)} | {"winner of quickstart-ab5e0df6"}
    assert len(shown["comparison"]) == 9  # the grid's four, a single run, two confirmations and two seeds
    assert not {"failed", "on validation"} & set(shown["comparison"])
    table = shown["table 4.5 of the thesis"]
    assert len(table) == 7
    published = table["4.5 cir2+block3, published"]
    assert published.curve("accuracy") == [0.902, 0.786, 0.651, 0.665, 0.559, 0.584, 0.536, 0.519, 0.553]
    assert published.summary["bwt"] == -0.214
    assert published.about["program"] == "glnpipe"  # by default, the path of the script

    save(Wandb())
    assert (len(server.runs) - logged, len(published.rows)) == (19, 9)


def test_the_dashboard_needs_a_login(server, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    with pytest.raises(UserError, match="wandb login"):
        save(Wandb())
    assert not Path("wandb").exists()
