import numpy as np
from helpers import blobs, command


def test_a_search_over_cells_that_are_not_trusted_says_so(no_figures):
    x, y = blobs(spread=0.1)  # which the base prediction gets right
    np.savez("a.npz", x_train=x, y_train=y)
    data = "dataset=arrays", "dataset.path=a.npz"
    output = command("compare", "gln", *data, "sweep.trials=2", "sweep.confirm=2")
    assert "gln: In 2 of 2 GLN runs the cells did not help" in output
    assert "gln: All completed trials have the same score" in output
    search = command("sweep", "quickstart", *data, "learner.holdout=400", "sweep.trials=2", "sweep.confirm=0")
    assert "In 2 of 2 GLN runs the online cells did not help" in search
    assert "did not help" not in command("run", "scenario=iid")  # on the digits, the solved cells do
    assert "did not help" in command("run", *data)
    assert "did not help" not in command("run", *data, "learner.holdout=0")
