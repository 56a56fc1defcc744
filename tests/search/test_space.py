import pytest
from helpers import compose

from glnpipe.search.space import Space
from glnpipe.support.errors import UserError


def test_depth_and_width_and_changes_from_the_command_line():
    space = Space(
        {"model.depth": "range(1,3)", "learner.lr": [1, 2]}, ["model=stack", "learner.lr=3", "model.width=4,8"], compose
    )
    layers = [compose(space.overrides(values)).model.layers for values in space.grid(99)]
    assert layers == [[4, 1], [8, 1], [4, 4, 1], [8, 8, 1]]


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"seed": [0, 1]}, "replicates"),
        ({"learner.lr": 0.1}, "single value"),
        ({"learner.lr": "tag(log, interval(0, 1))"}, "Cannot search"),
        ({"learner.lr": "interval(1, 0)"}, "Cannot search"),
        ({"learner.lr": {"low": 0, "high": 1}}, "must be a list"),
        ({"learner.lr": {"values": [1, 2], "when": {"gating": "halfspce"}}}, "cannot occur"),
        ({"learner.lr": {"values": [1, 2], "when": {"gatng": "halfspace"}}}, "no setting"),
        ({"learner.lr": "range(0.000001,1,0.000001)"}, "over 1,000 choices"),
        ({}, "nothing to search"),
    ],
)
def test_mistakes_in_a_space(space, message):
    with pytest.raises(UserError, match=message):
        Space(space, [], compose)


def test_a_condition_holds_however_a_number_is_spelled():
    space = Space({"learner.base": {"values": [0, 1], "when": {"learner.lr": 0.1}}}, ["learner.lr=0.10"], compose)
    assert space.grid(9) == [{"learner.base": "0"}, {"learner.base": "1"}]


def test_a_value_fixes_a_parameter_however_it_is_prefixed():
    assert list(Space({"learner.lr": [1, 2], "learner.base": [1, 2]}, ["++learner.lr=3"], compose).parameters) == [
        "learner.base"
    ]


def test_whether_a_budget_covers_a_space():
    for entry, is_within in {"range(1,9)": True, "range(1,10)": False, "int(interval(1,1000000))": False}.items():
        assert Space({"learner.centroids": entry}, [], compose).is_within(8) == is_within
