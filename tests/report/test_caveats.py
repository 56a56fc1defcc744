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


def test_test_samples_that_copy_training_samples_are_counted():
    x, y = blobs(200)
    np.savez("a.npz", x_train=x[::2], y_train=y[::2], x_test=x[1::2], y_test=y[1::2])
    assert "equal a training sample" not in command("run", "learner=ncm", "dataset=arrays", "dataset.path=a.npz")
    scored = np.r_[np.arange(1, 200, 2), np.arange(0, 200, 8)]
    np.savez("a.npz", x_train=x[::2], y_train=y[::2], x_test=x[scored], y_test=y[scored])
    assert "20% of the scored samples equal" in command("run", "learner=ncm", "dataset=arrays", "dataset.path=a.npz")
