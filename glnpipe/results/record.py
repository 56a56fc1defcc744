"""The record of a run on disk."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from pydantic import BaseModel, ValidationError, model_validator

from glnpipe.config.schema import Objective, flatten
from glnpipe.support.console import err
from glnpipe.support.errors import UserError
from glnpipe.support.files import write_text

if TYPE_CHECKING:
    import pandas as pd

FILE = "result.json"
SCORES = get_args(Objective)


class Result(BaseModel, allow_inf_nan=False):
    """Accuracies are fractions. Scores are None where undefined, and in a run that did not complete."""

    format: Literal[1] = 1
    name: str = ""
    state: Literal["complete", "pruned", "failed"] = "complete"
    error: str | None = None
    trial: int | None = None
    config: dict[str, Any]
    split: Literal["test", "validation"]
    classes: list[int | str]
    train_counts: list[list[int]]  # [phase][class]
    class_accuracy: list[list[float | None]]  # [phase][class]
    accuracy: list[float]  # [phase]
    chance: list[float] = []  # [phase]: what uniform guessing would score
    final_accuracy: float | None = None
    average_accuracy: float | None = None
    prequential_accuracy: float | None = None
    bwt: float | None = None
    forgetting: float | None = None
    labels: list[int | str] = []  # of the confusion matrix; the classes, unless tasks are scored
    confusion: list[list[int]] = []  # [true][predicted], after the last phase
    state_bytes: int | None = None
    seconds: dict[str, float] = {}

    @model_validator(mode="after")
    def _rectangular(self) -> Self:
        if [len(row) for row in self.class_accuracy] != [len(self.classes)] * len(self.accuracy):
            raise ValueError("class_accuracy does not have a value for each phase and class")
        return self

    def scores(self) -> dict[str, float | None]:
        return {name: getattr(self, name) for name in SCORES}

    def failed(self, reason: str) -> Self:
        return self.model_copy(update={"state": "failed", "error": reason} | dict.fromkeys(SCORES))

    def write(self, directory: Path) -> None:
        write_text(directory / FILE, self.model_dump_json() + "\n")

    @classmethod
    def read(cls, directory: Path) -> Self:
        try:
            return cls.model_validate_json((directory / FILE).read_bytes())
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"][:1]), first["msg"]])
            raise UserError(f"{directory / FILE} is damaged ({cause}). Delete it to have the run repeated.") from error


def read_all(root: Path) -> tuple[dict[str, Result], list[str]]:
    """The results under `root`, and the damaged ones, which are named and skipped; by relative directory."""
    if not root.is_dir():
        raise UserError(f"There is no directory {root}. Give the output directory of a run, grid or sweep.")
    results, damaged = {}, []
    for path in sorted(root.rglob(FILE)):
        try:
            results[path.parent.relative_to(root).as_posix()] = Result.read(path.parent)
        except (UserError, OSError) as error:
            err.print(f"Skipped: {error}")
            damaged.append(path.relative_to(root).as_posix())
    return results, damaged


def load_results(directory: str | Path) -> "pd.DataFrame":
    """One row for each result under `directory`: its scores, its curves, and its config under dotted keys."""
    import pandas as pd

    rows = [
        {"directory": name, **result.model_dump(exclude={"config", "seconds", "format"})}
        | flatten({"seconds": result.seconds, **result.config})
        for name, result in read_all(Path(directory).expanduser())[0].items()
    ]
    return pd.DataFrame(rows)
