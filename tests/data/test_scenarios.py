import numpy as np
import pytest
from helpers import compose, write

from glnpipe.config.schema import Holdout
from glnpipe.data import scenarios
from glnpipe.data.splits import split
from glnpipe.results import metrics
from glnpipe.support.errors import UserError

TABLE_4_1 = """
2 3000  600  200  200  200  200  200  200  200
8 3000  600  200  200  200  200  200  200  200
4    0 3000  600  200  200  200  200  200  200
9    0    0 3000  600  200  200  200  200  200
1    0    0    0 3000  600  200  200  200  200
6    0    0    0    0 3000  600  200  200  200
7    0    0    0    0    0 3000  600  200  200
3    0    0    0    0    0    0 3000  600  200
0    0    0    0    0    0    0    0 3000  600
5    0    0    0    0    0    0    0    0 3000
"""


def stream(*overrides, sizes=(5000,) * 10, validation=False, seed=0):
    y = np.r_[np.repeat(np.arange(len(sizes)), sizes), np.arange(len(sizes))]
    data = split(list(range(len(sizes))), y, np.arange(len(y)) >= sum(sizes), Holdout(), validation)
    return scenarios.build(compose(list(overrides)).scenario, data, features=6, seed=seed), y


def counts(built, y):
    return np.array([np.bincount(y[phase.rows], minlength=y.max() + 1) for phase in built.phases])


def test_cir1_is_table_4_1():
    table = np.array(TABLE_4_1.split(), int).reshape(10, 10)
    built, y = stream("experiment=thesis", "scenario=cir1")
    assert built.groups == list(table[:, 0])
    np.testing.assert_array_equal(counts(built, y)[:, table[:, 0]].T, table[:, 1:])


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("cir2", [1110, 1735, 2449, 3282, 4282, 5532, 7198, 9698, 14698]),
        ("ci", [10000] + [5000] * 8),
        ("iid", [50000]),
        ("split", [10000] * 5),
    ],
)
def test_phase_sizes(name, sizes):
    assert [len(phase.rows) for phase in stream(f"scenario={name}")[0].phases] == sizes


@pytest.mark.parametrize("name", ["ci", "cir1", "cir2"])
@pytest.mark.parametrize("seed", range(8))
def test_any_classes_of_any_sizes_show_no_sample_twice(name, seed):
    rng = np.random.default_rng(seed)
    sizes, increment = rng.integers(150, 900, rng.integers(3, 100)), rng.integers(1, 5)
    built, y = stream(f"scenario={name}", f"scenario.increment={increment}", sizes=sizes, seed=seed)
    rows = np.concatenate([phase.rows for phase in built.phases])
    assert len(set(rows)) == len(rows)
    assert rows.max() < sizes.sum()
    seen = np.minimum(2 + increment * np.arange(len(built.phases)), len(sizes))
    assert (
        [len(set(y[tests[0].rows])) for tests in built.tests]
        == list(seen)
        == list((counts(built, y).cumsum(0) > 0).sum(1))
    )


def test_unshuffled_phases_keep_the_data_sets_order():
    assert list(stream("scenario=ci", "scenario.shuffle=false", sizes=[3, 3, 3])[0].phases[0].rows) == list(range(6))


def test_tasks():
    built, y = stream("scenario=split", sizes=[5] * 6)
    assert all((phase.targets == y[phase.rows] % 2).all() for phase in built.phases)
    assert [set(y[test.rows]) for test in built.tests[-1]] == [{0, 1}, {2, 3}, {4, 5}]
    built, y = stream("scenario=permuted", "scenario.tasks=3", sizes=[5] * 6)
    assert built.groups == ["task 1", "task 2", "task 3"]
    assert len({tuple(phase.columns) for phase in built.phases}) == 3
    assert [list(test.columns) for test in built.tests[-1]] == [list(phase.columns) for phase in built.phases]


def test_a_users_counts_decide_the_order_and_shrink_with_validation():
    path = write("counts.csv", "class;T1;T2\n0;;20\n1;10;10\n2;20;0\n")
    built, y = stream("scenario=custom", f"scenario.counts={path}", sizes=[20] * 3)
    assert built.groups == [1, 2, 0]
    assert counts(built, y).tolist() == [[0, 10, 20], [20, 10, 0]]
    inline = "scenario.counts={0:[0,20],1:[10,10],2:[20,0]}"
    assert counts(*stream("scenario=custom", inline, sizes=[20] * 3, validation=True)).tolist() == [
        [0, 9, 18],
        [18, 9, 0],
    ]


def test_a_class_that_is_too_small_is_named():
    with pytest.raises(UserError, match="Class 1 has 3 training samples"):
        stream("scenario=cir2", sizes=[50, 3, 50, 50, 50, 50])
    with pytest.raises(UserError, match=r"Class 2 has too few .* validation"):
        stream(sizes=[50, 50, 1], validation=True)


def test_splits_are_stratified_and_disjoint():
    y = np.repeat([0, 1], [1000, 50])
    test, validation = (split(["a", "b"], y, np.zeros(len(y), bool), Holdout(), flag) for flag in (False, True))
    assert [len(rows) for rows in (*test.scored, *validation.scored, *validation.train)] == [200, 10, 80, 4, 720, 36]
    assert sorted(np.concatenate([*test.scored, *validation.scored, *validation.train])) == list(range(1050))


def test_the_uniform_guesser_has_the_known_bwt():
    a = [[1 / seen if c < seen else None for c in range(10)] for seen in range(2, 11)]
    assert metrics.accuracy(a) == pytest.approx([1 / seen for seen in range(2, 11)])
    assert metrics.bwt(a)[0] is None
    assert round(100 * metrics.bwt(a)[-1], 2) == -15.88


def test_forgetting_counts_from_the_best_and_bwt_from_the_first():
    a = [[0.5, None, None], [0.9, 0.8, None], [0.6, 0.7, 1.0]]
    assert metrics.bwt(a) == [None, pytest.approx(0.4), pytest.approx(0.0)]
    assert metrics.forgetting(a) == [None, pytest.approx(-0.4), pytest.approx(0.2)]
