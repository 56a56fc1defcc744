import pytest

from glnpipe.report.statistics import compare, estimate, holm, paired_p_value

# Student's sleep data (1908): the hours gained by ten patients under each of two drugs.
FIRST = dict(enumerate([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]))
SECOND = dict(enumerate([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]))


def test_the_interval_and_the_test_give_the_known_values_for_students_data():
    found = estimate([SECOND[patient] - FIRST[patient] for patient in FIRST])
    assert (found.mean, found.deviation) == pytest.approx((1.58, 1.229995), abs=1e-6)
    assert (found.low, found.high) == pytest.approx((0.7001142, 2.4598858), abs=1e-6)
    assert paired_p_value(FIRST, SECOND) == pytest.approx(0.002833, abs=1e-6)


def test_pairs_are_made_by_seed_and_not_by_position():
    assert paired_p_value(dict(reversed(FIRST.items())), SECOND | {99: 50.0}) == pytest.approx(0.002833, abs=1e-6)


def test_holm_multiplies_by_the_tests_that_are_left_and_never_falls():
    corrected = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005})
    assert corrected == pytest.approx({"a": 0.03, "b": 0.06, "c": 0.06, "d": 0.02})
    assert holm({"a": 0.6, "b": 0.9}) == {"a": 1.0, "b": 1.0}


def test_the_correction_decides_what_is_told_from_the_best():
    best, behind = {0: 10.0, 1: 10.0, 2: 10.0}, {0: 9.0, 1: 8.5, 2: 8.0}  # t = 5.196 with 2 degrees: p = 0.0351
    alone = compare({"best": best, "behind": behind}, higher_is_better=True)["behind"]
    assert (alone.p_value, alone.leads) == (pytest.approx(0.0351, abs=1e-4), False)
    among_two = compare({"best": best, "behind": behind, "also": behind}, higher_is_better=True)["behind"]
    assert (among_two.p_value, among_two.leads) == (pytest.approx(0.0702, abs=1e-4), True)


@pytest.mark.parametrize(("higher_is_better", "leaders"), [(True, ["second"]), (False, ["first"]), (None, [])])
def test_the_best_follows_the_metrics_direction(higher_is_better, leaders):
    found = compare({"first": FIRST, "second": SECOND}, higher_is_better)
    assert [name for name in found if found[name].leads] == leaders


def test_one_replicate_gives_no_spread_no_test_and_no_leader():
    for found in compare({"a": {0: 0.9}, "b": {0: 0.1}}, higher_is_better=True).values():
        assert (found.deviation, found.low, found.high, found.p_value, found.leads) == (None, None, None, None, False)


def test_differences_without_variance():
    best = {0: 0.7, 1: 0.9, 2: 0.8}
    found = compare({"best": best, "same": best, "less": {0: 0.6, 1: 0.8, 2: 0.7}}, higher_is_better=True)
    assert [(each.p_value, each.leads) for each in found.values()] == [(None, True), (1.0, True), (0.0, False)]
