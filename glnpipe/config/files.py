"""The YAML files in sweeps/: searches, and tables of runs."""

from pathlib import Path
from typing import Any, ClassVar, Self

import yaml
from omegaconf._utils import get_yaml_loader
from pydantic import Field

from glnpipe.config.component import Section, explained
from glnpipe.config.overrides import AsTyped, from_mapping
from glnpipe.config.schema import flatten
from glnpipe.support.errors import UserError, choose_from
from glnpipe.support.files import bundled
from glnpipe.support.text_files import read_text


def read_yaml(path: Path, numbers_as_typed: bool = False) -> dict[str, Any]:
    loader = get_yaml_loader()
    if numbers_as_typed:
        for kind in ("int", "float"):
            loader.add_constructor(f"tag:yaml.org,2002:{kind}", lambda _, node: AsTyped(node.value))
    try:
        values = yaml.load(read_text(path), loader) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise UserError(f"{path} is not made of `key: value` lines. Check that it is the right file.")
    return values


class SweepFile(Section):
    folder: ClassVar[str] = ""
    config: dict[str, Any] = {}

    @classmethod
    def names(cls) -> dict[str, Path]:
        """The files in ./sweeps, and the bundled ones that they leave."""
        folders = bundled("sweeps") / cls.folder, Path("sweeps") / cls.folder
        return {path.stem: path for folder in folders for kind in ("yml", "yaml") for path in folder.glob(f"*.{kind}")}

    @classmethod
    def find(cls, name: str) -> Path:
        """A file by its name or its path."""
        names = cls.names()
        if name in names:
            return names[name]
        if Path(name).expanduser().is_file():
            return Path(name).expanduser()
        raise UserError(f"{name} is neither a file nor a name in sweeps/{cls.folder}. {choose_from(name, names)}")

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.checked(read_yaml(path, numbers_as_typed=True), path)

    @classmethod
    def checked(cls, values: dict[str, Any], path: Path) -> Self:
        try:
            with explained():
                return cls.model_validate({key: value for key, value in values.items() if value is not None})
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
    rows: dict[str, dict[str, Any]] = Field(min_length=1)  # settings, and perhaps `tune: NAME`
    columns: dict[str, dict[str, Any]] = {}  # without them, the table shows each phase
    cells: dict[str, dict[str, dict[str, Any]]] = {}  # row, column: settings of that cell alone
    metrics: list[str] = []  # to tabulate; by default the objectives
    counts: str | None = None  # if given, the table shows this row's samples of each class in each phase
    figures: dict[str, Figure] = {}
