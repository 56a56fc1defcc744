import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import command, compose, write

from glnpipe.config.streams import Holdout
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
    built, _ = stream("scenario=cir2", sizes=[50, 3, 1, 50, 50, 50])
    assert built.notes == [
        "These classes are too small to return after their first phase: 2.",
        "These classes are too small to return in every phase that they should: 1.",
    ]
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


@pytest.mark.parametrize(
    ("name", "rows"), [("ci", [10137, 22058, 34770]), ("cir1", [9590, 34862, 11705]), ("cir2", [13275, 36467, 7210])]
)
def test_the_thesiss_streams_keep_their_samples(name, rows):
    y = np.r_[np.random.default_rng(0).permutation(np.arange(50_000) % 10), np.arange(10)]
    config = compose(["experiment=thesis", f"scenario={name}", "scenario.per_class=1000"])
    data = split(list(range(10)), y, np.arange(len(y)) >= 50_000, Holdout(), validation=True)
    assert scenarios.build(config.scenario, data, features=7, seed=3).phases[0].rows[:3].tolist() == rows


@pytest.mark.parametrize("name", ["cir1", "cir2"])
def test_rounding_loses_no_sample_of_a_small_class(name):
    built, y = stream(f"scenario={name}", sizes=[20] * 100)
    table = counts(built, y)
    later_phases = 98 - np.maximum(np.arange(100) - 1, 0)
    percent = np.minimum(60 + 12 * (later_phases > 0) + 4 * np.maximum(later_phases - 1, 0), 100)
    due = 20 * percent / 100 if name == "cir1" else 20
    assert (np.abs(table.sum(0) - due) < 1).all()
    assert ((table > 0).sum(0)[:-1] > 1).all()
    assert (table > 0).argmax(0).tolist() == [0, *range(99)]


def test_a_random_class_order_depends_on_the_seed_alone():
    def order(*overrides, **options):
        return stream("scenario.class_order=random", *overrides, sizes=[40] * 10, **options)[0].groups

    assert sorted(order()) == list(range(10))
    assert order() == order("learner=ncm", "scenario=ci", validation=True) == order("scenario=cir_sampled")
    assert len({tuple(order(seed=seed)) for seed in range(5)}) == 5


@pytest.mark.parametrize("order", ["random", "[2,1,0]"])
def test_the_class_order_leaves_a_custom_stream_as_it_is(order):
    custom = "scenario=custom", "scenario.counts={0:[9,0],1:[9,9],2:[9,9]}"
    plain, _ = stream(*custom, sizes=[20] * 3)
    ordered, _ = stream(*custom, f"scenario.class_order={order}", sizes=[20] * 3)
    assert ordered.groups == plain.groups
    assert [phase.rows.tolist() for phase in ordered.phases] == [phase.rows.tolist() for phase in plain.phases]
    assert "class_order has no effect" in ordered.notes[0]


def test_split_cifar100():
    built, y = stream("experiment=split_cifar100", sizes=[50] * 100)
    assert built.groups[:6] == [68, 56, 78, 8, 23, 84]
    np.testing.assert_array_equal(counts(built, y)[:, built.groups], np.kron(np.eye(10), np.full(10, 50)))


@pytest.mark.parametrize(("scenario", "phases"), [("cir2", 10), ("blurry", 5), ("iid", 1)])
def test_another_scenario_takes_those_of_an_experiments_settings_that_it_has(scenario, phases):
    built, _ = stream("experiment=split_cifar100", f"scenario={scenario}", sizes=[50] * 100)
    assert len(built.phases) == phases
    assert built.groups[0] == 68 or scenario == "blurry"  # whose pool may bring a class in early


@pytest.mark.parametrize(
    "overrides", [["scenario.increment=[5,3,2]"], ["scenario.increment=[3,2]", "scenario.initial_classes=5"]]
)
def test_uneven_increments(overrides):
    built, y = stream("scenario=ci", *overrides, sizes=[7] * 10)
    assert counts(built, y).tolist() == [[7] * 5 + [0] * 5, [0] * 5 + [7] * 3 + [0] * 2, [0] * 8 + [7] * 2]


def test_imbalance_falls_along_the_class_order_and_spares_the_test_set():
    built, y = stream("scenario=ci", "scenario.imbalance=100", "scenario.class_order=[2,0,1]", sizes=[500] * 3)
    assert counts(built, y).sum(0).tolist() == [50, 5, 500]
    assert sorted(built.tests[-1][0].rows) == [1500, 1501, 1502]


def test_counts_reuse_samples_only_if_told_to():
    custom = "scenario=custom", "scenario.counts={0:[20,45],1:[10,10]}"
    with pytest.raises(UserError, match=r"65 samples of class 0, which has 20.*scenario.reuse=true"):
        stream(*custom, sizes=[20, 20])
    built, y = stream(*custom, "scenario.reuse=true", sizes=[20, 20])
    assert counts(built, y).tolist() == [[20, 10], [45, 10]]
    assert set(np.bincount(built.phases[1].rows)[:20]) == {2, 3}


def test_cir_sampled_shares_each_phase_among_classes_that_return_by_chance():
    built, y = stream("scenario=cir_sampled", sizes=[450] * 100)
    table = counts(built, y)
    assert 490 < len(table) <= 500
    assert set(table.sum(1)) == {500}
    assert max(np.ptp(row[row > 0]) for row in table) == 1
    assert built.groups == list(range(100))
    after_first = np.arange(len(table))[:, None] > (table > 0).argmax(0)
    assert (table > 0)[after_first].mean() == pytest.approx(0.2, abs=0.01)
    assert len(set(built.phases[-1].rows)) == 500
    assert np.concatenate([phase.rows for phase in built.phases]).max() < 45_000


@pytest.mark.parametrize(
    ("arrival", "weights"), [("geometric", [8, 4, 2, 1]), ("zipf", [12, 6, 4, 3]), ("uniform", [1, 1, 1, 1])]
)
def test_cir_sampled_draws_first_phases_from_the_named_distribution(arrival, weights):
    settings = f"arrival={arrival}", "geometric_p=0.5", "total_phases=4", "phase_size=1000"
    table = counts(*stream("scenario=cir_sampled", *(f"scenario.{item}" for item in settings), sizes=[2] * 1000))
    np.testing.assert_allclose(np.bincount((table > 0).argmax(0)) / 1000, np.divide(weights, sum(weights)), atol=0.035)


def test_cir_sampled_takes_a_chance_for_each_class_and_keeps_to_the_allowed_samples():
    settings = "return_probability=[1,0]", "geometric_p=1", "total_phases=9", "phase_size=8", "per_class=5"
    built, y = stream("scenario=cir_sampled", *(f"scenario.{item}" for item in settings), sizes=[50, 50])
    assert counts(built, y).tolist() == [[4, 4]] + [[8, 0]] * 8
    assert len({row for phase in built.phases for row in phase.rows if y[row] == 0}) == 5


@pytest.mark.parametrize("slots", [10, 20, 35, 99, 100, 130])
@pytest.mark.parametrize("seed", range(2))
def test_cir_slots_deals_equal_parts_and_every_sample_once(slots, seed):
    built, y = stream("scenario=cir_slots", f"scenario.slots={slots}", sizes=[500] * 100, seed=seed)
    table = counts(built, y)
    assert sorted(np.concatenate([phase.rows for phase in built.phases])) == list(range(50_000))
    assert (table > 0).sum(1).tolist() == [min(slots, 100)] * 10
    assert built.groups == list(range(100))
    if slots <= 100:
        assert set((table > 0).sum(0)) <= {slots // 10, -(-slots // 10)}
        assert max(np.ptp(column[column > 0]) for column in table.T) <= 1


def test_blurry_keeps_half_of_the_classes_at_home_and_spreads_a_tenth_of_the_others():
    built, y = stream("scenario=blurry", sizes=[5000] * 20)
    table = counts(built, y)
    home, is_disjoint = table.argmax(0), (table > 0).sum(0) == 1
    assert sorted(np.concatenate([phase.rows for phase in built.phases])) == list(range(100_000))
    assert (is_disjoint.sum(), set(np.diff(home)), home[-1]) == (10, {0, 1}, 4)
    table[home, np.arange(20)] -= np.where(is_disjoint, 5000, 4500)
    assert table.sum(1).tolist() == [1000] * 5
    assert table[:, ~is_disjoint].min() > 60
    assert counts(*stream("scenario=blurry", sizes=[5000] * 20, seed=1)).argmax(0).tolist() != home.tolist()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("scenario=permuted scenario.tasks=1000000", "scenario.tasks=1000000: .* 1000"),
        ("scenario=cir_slots scenario.total_phases=100000000", "scenario.total_phases=100000000"),
        ("scenario=cir_sampled scenario.phase_size=1000000", "the limit is 50,000,000"),
        ("scenario=cir_sampled scenario.phase_size=1", "too small for a phase of"),
        ("scenario=cir_slots scenario.total_phases=3 scenario.slots=3", "cannot hold 10 classes"),
        ("scenario=blurry scenario.total_phases=11", "there are 10 classes"),
        ("scenario.increment=[1,2]", "adds up to 3"),
        ("scenario.class_order=shuffled", "must be random, icarl"),
        ("scenario.imbalance=0.01", "scenario.imbalance=0.01"),
    ],
)
def test_bad_settings_name_the_cause(overrides, message):
    with pytest.raises(UserError, match=message):
        stream(*overrides.split(), sizes=[30] * 10)


def own(table, monkeypatch):
    """The stream of three classes of 20 under a user's function that returns `table`."""
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(scenario=lambda: table))
    return stream("scenario=iid", "scenario._target_=mine.scenario", sizes=[20] * 3)


def test_an_own_scenario_may_return_lists(monkeypatch):
    assert counts(*own([[0, 5, 5.0], [20, 1, 0]], monkeypatch)).tolist() == [[0, 5, 5], [20, 1, 0]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (None, "returned None, not numbers"),
        ([1, 2, 3], r"shape \(3,\)"),
        ([[1, 2], [3, 4], [5, 6]], r"shape \(3, 2\).* 3 columns"),
        ([[1, 2, 3], [4]], "rows of different lengths"),
        ([[1, 2, 2.5]], "count 2.5 in phase 1"),
        ([[1, 1, 1], [1, -1, 1]], "count -1 in phase 2"),
        ([[1, 1, np.nan]], "count nan"),
        ([[1, 1, 1e30]], "the limit is"),
        ([[1, 0, 1]], "no samples of class 1"),
        ([[1, 1, 1], [0, 0, 0]], "Phase 2 .* has no samples"),
    ],
)
def test_an_own_scenarios_bad_table_names_the_cause(table, message, monkeypatch):
    with pytest.raises(UserError, match=message):
        own(table, monkeypatch)


def test_the_example_gives_the_same_results_alone_and_in_a_grid(no_figures):
    shutil.copytree(Path(__file__).parents[2] / "examples" / "own_scenario", ".", dirs_exist_ok=True)
    command("run", "scenario=seasons", "learner=ncm", "seed=1", "output=alone")
    command("run", "-m", "scenario=seasons", "learner=ncm", "seed=0,1", "sweep.workers=2", "output=grid")
    alone = json.loads(Path("alone/result.json").read_bytes())
    grid = [json.loads(path.read_bytes()) for path in Path("grid").rglob("result.json")]
    by_seed = {result["config"]["seed"]: result for result in grid}
    assert np.count_nonzero(alone["train_counts"], axis=1).tolist() == [5] * 6
    assert (by_seed[1]["classes"], by_seed[1]["class_accuracy"]) == (alone["classes"], alone["class_accuracy"])
    assert by_seed[0]["classes"] != alone["classes"]
