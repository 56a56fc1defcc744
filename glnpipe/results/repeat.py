"""The settings of an earlier run, to repeat it."""

from pathlib import Path
from typing import Any

from glnpipe.config.files import read_yaml
from glnpipe.results.record import FILE, Result
from glnpipe.support.errors import UserError


def read_earlier(names: list[str]) -> tuple[dict[str, Any] | None, Result | None]:
    """The settings in the result.json or best.yaml that is named, if any is, and the result if it is one."""
    if not names:
        return None, None
    path = Path(names[-1]).expanduser()
    if path.is_dir():
        path = path / "best.yaml" if (path / "best.yaml").exists() else path / FILE
    if len(names) > 1 or not path.is_file():
        raise UserError(f"{names[-1]} is neither key=value nor the one file to repeat. Write settings as in seed=3.")
    result = Result.read(path.parent, path.name) if path.suffix == ".json" else None
    settings = result.settings() if result else read_yaml(path)
    if not all(isinstance(settings.get(part), dict) for part in ("dataset", "encoder", "scenario", "learner")):
        raise UserError(f"{path} does not hold the settings of a run. Give a result.json or a sweep's best.yaml.")
    if model := settings.get("model"):  # as in conf/, it has either layers, or a depth and a width
        derived = ["layers"] if model.get("depth") and model.get("width") else ["depth", "width"]
        settings["model"] = {key: value for key, value in model.items() if key not in derived}
    return settings, result
