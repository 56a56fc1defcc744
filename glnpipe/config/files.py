"""The YAML files in sweeps/: searches, and tables of runs."""

from pathlib import Path
from typing import Any, ClassVar, Self

from omegaconf import OmegaConf
from pydantic import Field
from yaml import YAMLError

from glnpipe.config.component import Section, explained
from glnpipe.config.overrides import from_mapping
from glnpipe.config.schema import flatten
from glnpipe.support.errors import UserError, choose_from
from glnpipe.support.files import bundled


class SweepFile(Section):
    folder: ClassVar[str] = ""
    config: dict[str, Any] = {}

    @classmethod
    def find(cls, name: str) -> Path:
        """A path, or a name in ./sweeps or among the bundled files."""
        folders = bundled("sweeps") / cls.folder, Path("sweeps") / cls.folder
        named = {path.stem: path for folder in folders for path in folder.glob("*.yaml")}
        if name in named:
            return named[name]
        if Path(name).is_file():
            return Path(name)
        raise UserError(f"{name} is neither a file nor a name in sweeps/{cls.folder}. {choose_from(name, named)}")

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with explained():
                return cls.model_validate(OmegaConf.to_container(OmegaConf.load(path)))
        except (YAMLError, UnicodeError) as error:
            raise UserError(f"{path} is not valid YAML in UTF-8: {' '.join(str(error).split())}") from error
        except UserError as error:
            raise UserError(f"{path}: {error} The file's keys are {', '.join(cls.model_fields)}.") from error

    def overrides(self) -> list[str]:
        return from_mapping(flatten(self.config))


class SearchFile(SweepFile):
    space: dict[str, Any] = {}


class Figure(Section):
    kind: str
    title: str
    rows: list[str] = []


class TableFile(SweepFile):
    folder: ClassVar[str] = "tables"
    title: str
    rows: dict[str, dict[str, Any]] = Field(min_length=1)
    columns: dict[str, dict[str, Any]] = {}  # if given, the table compares final accuracies under each
    counts: str | None = None  # if given, the table shows this row's samples of each class in each phase
    figures: dict[str, Figure] = {}
