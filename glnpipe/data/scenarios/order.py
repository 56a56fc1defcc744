"""`scenario.class_order`."""

import numpy as np

from glnpipe.config.streams import ClassOrder
from glnpipe.data.sources.base import Label, listing
from glnpipe.support.errors import UserError


def class_order(given: ClassOrder, classes: list[Label], rng: np.random.Generator) -> list[int]:
    """Positions in `classes`. A list `given` names every class once, by label or else by position.

    >>> class_order("icarl", list(range(10)), np.random.default_rng())
    [4, 2, 7, 6, 0, 3, 5, 8, 9, 1]
    """
    positions = list(range(len(classes)))
    if given is None:
        return positions
    if given == "random":
        return rng.permutation(positions).tolist()
    if given == "icarl":
        return np.random.RandomState(1993).permutation(positions).tolist()
    for names in (list(map(str, classes)), list(map(str, positions))):
        if sorted(map(str, given)) == sorted(names):
            return [names.index(str(label)) for label in given]
    raise UserError(
        f"scenario.class_order={given} is not an order of the {len(classes)} classes. Give each once, by label "
        f"({listing(classes)}) or by position from 0; or give random, icarl or null."
    )
