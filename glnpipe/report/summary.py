"""The summary: one row for each group of replicates."""

from collections.abc import Sequence

from glnpipe.report.formats import Table
from glnpipe.report.groups import Group
from glnpipe.report.measures import Measure, score_names, scores


def summary(groups: Sequence[Group], keys: Sequence[str], title: str = "Summary") -> Table:
    """The groups' scores, in the order given.

    Args:
        groups: The rows.
        keys: The settings that get a column.
        title: Of the table.
    """
    keys = [key for key in keys if key != "split"]
    names = score_names(result for group in groups for result in group.runs.values())
    measures = {name: Measure.named(name) for name in names}
    rows = []
    for group in groups:
        found = [scores(result) for result in group.runs.values()]
        cells = [measure.text([each[name] for each in found if name in each]) for name, measure in measures.items()]
        rows.append([*(group.settings.get(key, "") for key in keys), group.first.split, str(len(found)), *cells])
    header = [*keys, "Split", "Seeds", *(measure.title for measure in measures.values())]
    return Table(title, header, rows, labels=len(keys) + 1)
