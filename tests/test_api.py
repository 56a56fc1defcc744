import inspect
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from helpers import blobs, write
from nbclient import NotebookClient

import glnpipe

NOTEBOOK = Path(__file__).parents[1] / "examples" / "notebook.ipynb"
REDEFINED = """
assert frame.groupby("learner.k").size().to_dict() == {1: 2, 9: 2}
assert table.groupby("row").final_accuracy.min().min() > 0.8
arguments = "learner=Neighbours", "learner.k=1,9", "scenario=ci,cir2"
assert glnpipe.grid(*arguments, data=data)["seconds.learn"].equals(frame["seconds.learn"])
Neighbours.predict = lambda self, x: np.zeros(len(x), int)
assert np.allclose(glnpipe.grid(*arguments, data=data).final_accuracy, 1 / 3)
"""


def test_the_example_notebook_runs_and_a_redefined_class_is_run_again():
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(REDEFINED))
    NotebookClient(notebook, timeout=200).execute()
    shown = [output.get("data", {}).get("text/html", "") for output in notebook.cells[3].outputs]
    assert any('<progress value="4" max="4">' in html for html in shown)


def test_a_script_needs_no_main_guard():
    write("script.py", "import glnpipe\nprint('rows', len(glnpipe.grid('learner=random', 'seed=0,1')))")
    assert subprocess.check_output([sys.executable, "script.py"], text=True).count("rows 2") == 1


TUNED = """
import numpy as np
import glnpipe
import knobs
from knobs import SHIFT

class Constant(glnpipe.Learner):
    def learn(self, x, y):
        knobs.CALLS += knobs.LIMIT

    def predict(self, x):
        return np.full(len(x), knobs.ANSWER + SHIFT)
"""


@pytest.mark.parametrize(("module", "constant"), [("knobs", "ANSWER"), ("tuned", "SHIFT")])
def test_a_constant_that_a_script_sets_reaches_the_workers_and_the_identity(no_figures, capsys, module, constant):
    write("tuned.py", TUNED)
    write("knobs.py", "ANSWER = 2 - 2\nSHIFT = 0\nCALLS = 0\nLIMIT = 1\nif SHIFT == 0: LIMIT = 2")
    options = "learner=tuned.Constant", "scenario=iid"
    first = glnpipe.run(*options)
    assert glnpipe.run(*options).identity == first.identity
    setattr(sys.modules[module], constant, np.int64(3))
    sys.modules["knobs"].SHIFT = 1  # too late for the module that has imported it
    alone, in_a_grid = glnpipe.run(*options), glnpipe.grid(*options, "seed=0")
    assert alone.confusion != first.confusion
    assert in_a_grid.confusion[0] == alone.confusion
    assert in_a_grid.identity[0] == alone.identity != first.identity
    assert f"Taking {module}.{constant} as it is set now" in capsys.readouterr().err
    assert not any("LIMIT" in source for source in alone.sources)


def test_frames_and_text_labels_are_data():
    x, y = blobs(spread=0.3)
    names = pd.Series(np.array(["a", "b", "c", "d"])[y])
    result = glnpipe.run("learner=ncm", data=(pd.DataFrame(x), names, x[-40:], names[-40:]))
    assert (result.classes, np.sum(result.confusion), result.final_accuracy) == (["a", "b", "c", "d"], 40, 1)


@pytest.mark.parametrize(
    ("overrides", "data", "message"),
    [
        ((), [np.ones((4, 2))], r"as \(X, y\)"),
        ((), (np.ones((3, 2)), pd.Series(["a", None, "b"])), "y_train holds objects or missing values"),
        (("dataset=mnist",), (np.ones((2, 2)), [0, 1]), "not both"),
        (({"seed": 1},), None, "separate strings"),
    ],
)
def test_bad_arguments_name_the_cause(overrides, data, message):
    with pytest.raises(glnpipe.UserError, match=message):
        glnpipe.run(*overrides, data=data)


def test_a_notebooks_class_with_an_undefined_annotation_is_explained(monkeypatch):
    notebook = {"__name__": "__main__", "Learner": glnpipe.Learner}
    exec("class Mine(Learner):\n    def learn(self, x: Tensor, y): ...\n    def predict(self, x): ...", notebook)
    monkeypatch.setattr(sys.modules["__main__"], "Mine", notebook["Mine"], raising=False)
    with pytest.raises(glnpipe.UserError, match=r"Cannot send __main__.Mine .*'Tensor' is not defined"):
        glnpipe.grid("learner=Mine")


def test_a_notebook_can_show_every_public_functions_signature():
    functions = [each for name in glnpipe.__all__ if inspect.isfunction(each := getattr(glnpipe, name))]
    assert glnpipe.grid in functions
    assert all(inspect.signature(function).parameters for function in functions)
