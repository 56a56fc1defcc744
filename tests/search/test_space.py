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
        ({}, "nothing to search"),
    ],
)
def test_mistakes_in_a_space(space, message):
    with pytest.raises(UserError, match=message):
        Space(space, [], compose)


def test_a_condition_holds_however_a_number_is_spelled():
    space = Space({"learner.base": {"values": [0, 1], "when": {"learner.lr": 0.1}}}, ["learner.lr=0.10"], compose)
    assert space.grid(9) == [{"learner.base": "0"}, {"learner.base": "1"}]
