from pathlib import Path

import pytest
from helpers import compose, write

from glnpipe.config.overrides import as_overrides, render


def configs(*overrides):
    return [compose(point) for point in compose.grid(as_overrides(overrides))]


@pytest.mark.parametrize(
    "text", ["2024.10", "1e5", "1_000", "true", "007", "R&D.csv", "it's (1).csv", "données", "a=b"]
)
def test_text_settings_keep_their_spelling(text):
    (config,) = configs("dataset=table", f"dataset.path={text}", f"output={text}", f"dataset.ignore=[{text},x]")
    assert (config.dataset.options["path"], config.output) == (text, text)
    assert config.dataset.options["ignore"] == [text, "x"]
    assert [each.output for each in configs(f"output=a,{text}")] == ["a", text]
    assert configs(f"output={render(text)}")[0].output == text


@pytest.mark.parametrize("name", ["${x}.csv", "${seed}.csv", "a,b.csv", "[old] data.csv", "range(3)", "'quoted'"])
def test_the_name_of_a_file_that_exists_is_never_syntax(name):
    write(name, "")
    assert [config.dataset.options["path"] for config in configs("dataset=table", f"dataset.path={name}")] == [name]


def test_numbers_and_references_still_work():
    (config,) = configs("seed=3", "output=out/${seed}", "learner.lr=1e1", "scenario.class_order=[2,1.10]")
    assert (Path(config.output), config.learner.options["lr"]) == (Path("out/3"), 10.0)
    assert config.scenario.class_order == [2, "1.10"]
    assert configs("output=null")[0].output is None


def test_a_class_needs_no_config_file():
    write("mine.py", "class Mine:\n    def __init__(self, k=1, tag: str = ''): ...")
    (config,) = configs("learner=mine.Mine", "learner.k=1.10", "learner.tag=1.10")
    assert (config.learner.name, config.learner.options) == ("Mine", {"k": 1.1, "tag": "1.10"})


def test_a_class_may_name_types_that_only_a_type_checker_imports():
    write(
        "mine.py",
        """
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from pathlib import Path
class Mine:
    def __init__(self, folder: Path | None = None, k: float = 1, seed: int = 0):
        self.given = folder, k, seed
""",
    )
    (config,) = configs("learner=mine.Mine", "learner.k=1.10", "learner.folder=1.10")
    assert config.learner.build("learner", seed=3).given == ("1.10", 1.1, 3)
