"""The record of a run on disk."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from glnpipe.config.schema import Config, flatten
from glnpipe.results.metrics import METRICS, Curve
from glnpipe.support.console import err
from glnpipe.support.errors import UserError
from glnpipe.support.files import write_text

if TYPE_CHECKING:
    import pandas as pd

FILE = "result.json"
PROGRESS = "progress.json"  # the result so far, while a run lasts
SUPERSEDED = "superseded.txt"  # beside a result that a newer one has replaced; it says why


class Result(BaseModel, allow_inf_nan=False, extra="allow"):
    """What a run did. Each metric in `METRICS` is an attribute too, such as `result.final_accuracy`.

    Accuracies are fractions. A metric is None where it is undefined, and in a run that did not complete.
    """

    format: Literal[1] = 1
    name: str = ""
    state: Literal["running", "complete", "pruned", "failed"] = "complete"
    error: str | None = None
    trial: int | None = None
    config: dict[str, Any]
    identity: str | None = None  # a digest of the settings and the sources
    sources: dict[str, str] = {}  # digests of the features, files and code that the run used
    commits: dict[str, str] = {}  # of glnpipe and of the working directory, where those are git checkouts
    split: Literal["test", "validation"]
    classes: list[int | str] = []
    train_counts: list[list[int]] = []  # [phase][class], for every phase of the stream
    class_accuracy: list[list[float | None]] = []  # [phase][class], for the phases that were run
    accuracy: list[float] = []  # [phase]
    chance: list[float] = []  # [phase]: what uniform guessing would score
    predicted_right: list[int | None] = []  # [phase]: training samples predicted rightly before they were learned
    interim_accuracy: list[float] = []  # after every `score_every` samples
    auroc: list[float | None] = []  # [phase], of the novelty scores; None once no class is yet to come
    label_lag: int | None = None  # if novelty was measured
    arrivals: list[int] = []  # [class]: the place of its first sample in the stream, from 0
    alarms: list[int] = []  # places in the stream
    metrics: dict[str, list[float | None]] = {}  # name: [phase], from `Learner.metrics`
    labels: list[int | str] = []  # of the confusion matrix; the classes, unless tasks are scored
    confusion: list[list[int]] = []  # [true][predicted], after the last phase
    repeated_share: float | None = None  # of the scored samples: those whose features a learned sample has too
    state_bytes: int | None = None
    seconds: dict[str, float] = {}

    if TYPE_CHECKING:

        def __getattr__(self, metric: str) -> Any: ...

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [len(row) for row in self.class_accuracy] != [len(self.classes)] * len(self.accuracy):
            raise ValueError("class_accuracy does not have a value for each phase and class")
        for name in METRICS:
            setattr(self, name, getattr(self, name, None))
            if not isinstance(getattr(self, name), int | float | None):
                raise ValueError(f"{name} is no number")
        return self

    def scores(self) -> dict[str, float | None]:
        """Every metric's value."""
        return {name: getattr(self, name) for name in METRICS}

    def curves(self) -> dict[str, Curve]:
        """The accuracy, and each metric that has a value for each phase."""
        if not self.accuracy:
            return {}
        curves = {name: metric.curve(self.class_accuracy) for name, metric in METRICS.items() if metric.curve}
        if self.auroc:
            curves["novelty_auroc"] = self.auroc
        return {"accuracy": self.accuracy, **curves}

    def settings(self) -> dict[str, Any]:
        """The config without what the run found out: the versions, the features' key and what trained the encoder."""
        settings = {key: value for key, value in self.config.items() if key in Config.model_fields}
        if isinstance(encoder := settings.get("encoder"), dict):
            settings["encoder"] = {key: value for key, value in encoder.items() if key != "trained_on"}
        return settings

    def completed(self) -> Self:
        scores = {name: metric.score(self) for name, metric in METRICS.items()}
        return self.model_copy(update={"state": "complete", **scores})

    def failed(self, reason: str) -> Self:
        return self.model_copy(update={"state": "failed", "error": reason, **dict.fromkeys(METRICS)})

    def write(self, directory: Path, file: str = FILE) -> None:
        write_text(directory / file, json.dumps(self.model_dump(), separators=(",", ":")) + "\n", durable=file == FILE)

    @classmethod
    def read(cls, directory: Path, file: str = FILE) -> Self:
        try:
            return cls.model_validate(json.loads((directory / file).read_bytes()))
        except ValueError as error:
            cause = str(error)
            if isinstance(error, ValidationError):
                cause = ": ".join([*map(str, error.errors()[0]["loc"][:1]), error.errors()[0]["msg"]])
            raise UserError(
                f"{directory / file} is damaged ({cause}). Delete it, and repeat the command that wrote it."
            ) from error


def read_all(root: Path, superseded: bool = False) -> tuple[dict[str, Result], list[str]]:
    """The results under `root`, by relative directory, and the damaged ones, which are named and skipped."""
    if not root.is_dir():
        raise UserError(f"There is no directory {root}. Give the output directory of a run, grid or sweep.")
    results, damaged = {}, []
    for path in sorted(root.rglob(FILE)):
        if superseded or path.parent == root or not path.with_name(SUPERSEDED).exists():
            try:
                results[path.parent.relative_to(root).as_posix()] = Result.read(path.parent)
            except (UserError, OSError) as error:
                err.print(f"Skipped: {error}")
                damaged.append(path.relative_to(root).as_posix())
    return results, damaged


def as_frame(results: dict[str, Result]) -> pd.DataFrame:
    """One row for each result, given by its directory. Lists among the settings become tuples, to group by."""
    import pandas as pd

    rows = []
    for directory, result in results.items():
        row = {"directory": directory, **result.model_dump(exclude={"config", "seconds", "format", "metrics"})}
        row |= flatten({"seconds": result.seconds, "metrics": result.metrics})
        row |= {key: _hashable(value) for key, value in flatten(result.config).items()}
        rows.append({key: _printable(value) for key, value in row.items()})
    return pd.DataFrame(rows)


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _printable(value: Any) -> Any:
    """pandas refuses a path whose bytes are not UTF-8."""
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def load_results(directory: str | Path, superseded: bool = False) -> "pd.DataFrame":
    """One row for each result under a directory: its scores, its curves, and its config under dotted keys.

    Args:
        directory: The output of a run, grid or sweep, or any directory above.
        superseded: Whether to include results that newer ones have replaced.

    >>> import glnpipe
    >>> _ = glnpipe.run("learner=ncm", "output=outputs/first", quiet=True)
    >>> glnpipe.load_results("outputs")[["directory", "learner.name", "seed"]]
      directory learner.name  seed
    0     first          ncm     0
    """
    return as_frame(read_all(Path(directory).expanduser(), superseded)[0])
