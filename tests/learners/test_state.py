import threading
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from helpers import blobs, learner
from sklearn.neighbors import KNeighborsClassifier

from glnpipe import Learner

MEGABYTE = np.ones((1000, 250), np.float32)


class Holder(Learner):
    learn = predict = None


@pytest.mark.parametrize(
    "make",
    [
        lambda: {label: rows.copy() for label, rows in enumerate(np.split(MEGABYTE, 4))},
        lambda: SimpleNamespace(inner=SimpleNamespace(rows=(MEGABYTE,))),
        lambda: torch.nn.Sequential(torch.nn.Linear(1000, 250, bias=False)),
        lambda: KNeighborsClassifier().fit(MEGABYTE, np.zeros(1000, np.int8)),
        lambda: pd.DataFrame(MEGABYTE),
        lambda: scipy.sparse.csr_array(MEGABYTE[:500]),
        lambda: np.array([MEGABYTE, None], object),
        lambda: [MEGABYTE, MEGABYTE, threading.Lock(), lambda: None, iter(x for x in "ab"), np],
    ],
    ids=["dict", "nested", "torch", "sklearn", "pandas", "sparse", "objects", "shared and unpicklable"],
)
def test_state_bytes_counts_whatever_a_learner_holds(make):
    holder = Holder()
    holder._private, holder.itself = make(), holder
    assert holder.state_bytes() == pytest.approx(1e6, rel=0.02)


def test_a_glns_size_is_that_of_its_declared_state():
    ours = learner()
    ours.learn(*blobs(features=100))
    ours.predict(blobs(features=100)[0])
    assert ours.state_bytes() == pytest.approx(sum(array.nbytes for array in ours.state().values()), rel=0.01)
