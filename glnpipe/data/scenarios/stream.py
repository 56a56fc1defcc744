"""From a scenario's table of counts to the samples of each phase."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from glnpipe.config.streams import Scenario
from glnpipe.data.scenarios.order import class_order
from glnpipe.data.scenarios.schedule import Schedule, as_counts, check
from glnpipe.data.sources.base import Label, listing
from glnpipe.data.splits import Split
from glnpipe.support.threads import gather


@dataclass
class Selection:
    """Samples to learn or to score."""

    rows: np.ndarray
    targets: np.ndarray
    groups: np.ndarray  # the class, or task, that each is scored under
    columns: np.ndarray | None = None  # the order in which to show the features, if it is not their own

    def __getitem__(self, which: np.ndarray | slice) -> Selection:
        return Selection(self.rows[which], self.targets[which], self.groups[which], self.columns)

    def batches(self, size: int) -> list[Selection]:
        return [self[start : start + size] for start in range(0, len(self.rows), size)]

    def inputs(self, features: np.ndarray) -> np.ndarray:
        """These samples' rows of all samples' `features`."""
        x = gather(features, self.rows)
        return x if self.columns is None else x.take(self.columns, axis=1)


@dataclass
class Stream:
    """What a run learns and scores, phase by phase."""

    groups: list[Label]  # the classes in order of appearance, or the tasks
    targets: list[Label]  # what the learner's labels 0, 1, ... stand for
    phases: list[Selection]
    tests: list[list[Selection]]  # what to score after each phase
    notes: list[str]  # sentences for the user

    @property
    def samples(self) -> int:
        """How many are learned."""
        return sum(len(phase.rows) for phase in self.phases)

    def arrivals(self) -> list[int]:
        """The place in the stream of each class's, or task's, first sample."""
        return np.unique(np.concatenate([phase.groups for phase in self.phases]), return_index=True)[1].tolist()

    def between(self, start: int, stop: int) -> Iterator[Selection]:
        """The training samples at these places in the stream, whichever phases they lie in."""
        for phase in self.phases:
            if start < len(phase.rows) and stop > 0:
                yield phase[max(start, 0) : stop]
            start, stop = start - len(phase.rows), stop - len(phase.rows)


def build(scenario: Scenario, split: Split, features: int, seed: int) -> Stream:
    """Ask the scenario for its table, and fill that with samples.

    Args:
        scenario: The config's `scenario` section.
        split: The rows of each class.
        features: The number of features.
        seed: Decides whatever is random: the class order, the table, and the samples of each phase.
    """
    order_rng, table_rng = np.random.default_rng(seed).spawn(2)
    notes = []
    order = class_order(scenario.class_order, split.classes, order_rng)
    if not scenario.takes("classes"):
        split = split.reordered(order)
    elif scenario.class_order is not None:
        notes.append(f"scenario.class_order has no effect, since scenario={scenario.name} takes the classes by name.")

    sizes = _sizes(scenario, split)
    schedule = _schedule(scenario, split, sizes, table_rng)
    notes += schedule.notes + _small_classes(schedule, split.classes)

    arrivals = np.argsort((schedule.counts > 0).argmax(0), kind="stable")
    split, sizes = split.reordered(arrivals.tolist()), sizes[arrivals]
    schedule = replace(schedule, counts=schedule.counts[: scenario.phases, arrivals])
    phases = list(_phases(schedule, split, sizes, features, scenario.shuffle, np.random.default_rng(seed)))

    classes = split.classes[: np.count_nonzero(schedule.counts.sum(0))]
    groups: list[Label] = [f"task {t + 1}" for t in range(len(phases))] if schedule.by_task else classes
    targets: list[Label] = ["first", "second"] if schedule.binary else classes
    return Stream(groups, targets, phases, _tests(schedule, split, phases), notes)


def _sizes(scenario: Scenario, split: Split) -> np.ndarray:
    """How many training samples of each class may be used."""
    sizes = np.array([len(rows[: scenario.per_class]) for rows in split.train])
    shares = scenario.imbalance ** -np.linspace(0, 1, len(sizes))
    return np.maximum(np.floor(sizes * shares + 1e-9), 1).astype(int)


def _schedule(scenario: Scenario, split: Split, sizes: np.ndarray, rng: np.random.Generator) -> Schedule:
    """Call the scenario's function, which may return a plain table, and check what it gives."""
    given = scenario.build(
        "scenario", sizes=sizes.copy(), rng=rng, classes=list(split.classes), kept=np.array(split.kept)
    )
    schedule = given if isinstance(given, Schedule) else Schedule(given)
    schedule.counts = as_counts(schedule.counts, len(sizes), scenario.name)
    schedule.reuse |= scenario.reuse
    check(schedule, sizes, split.classes, scenario.name)
    return schedule


def _small_classes(schedule: Schedule, classes: list[Label]) -> list[str]:
    appearances = np.count_nonzero(schedule.counts, axis=0)
    notes = []
    if never := [classes[place] for place in schedule.too_small if appearances[place] == 1]:
        notes.append(f"These classes are too small to return after their first phase: {listing(never)}.")
    if seldom := [classes[place] for place in schedule.too_small if appearances[place] > 1]:
        notes.append(f"These classes are too small to return in every phase that they should: {listing(seldom)}.")
    return notes


def _phases(
    schedule: Schedule, split: Split, sizes: np.ndarray, features: int, shuffle: bool, rng: np.random.Generator
) -> Iterator[Selection]:
    pools = [rng.permutation(rows) if shuffle else rows for rows in split.train]
    pools = [pool[:size] for pool, size in zip(pools, sizes, strict=True)]
    used = np.zeros(len(pools), int)
    for t, counts in enumerate(schedule.counts):
        columns = rng.permutation(features) if schedule.permuted else None
        parts = {}
        for place in np.flatnonzero(counts).tolist():
            if schedule.reuse:
                parts[place] = _draw(pools[place], counts[place], rng)
            else:
                parts[place] = pools[place][used[place] : used[place] + counts[place]]
        if not schedule.permuted:
            used += counts
        phase = _select(parts, schedule, t, columns)
        yield phase[rng.permutation(len(phase.rows)) if shuffle else phase.rows.argsort()]


def _draw(pool: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` random rows of `pool`. None comes twice unless all come once."""
    rounds, remainder = divmod(count, len(pool))
    return np.concatenate([np.tile(pool, rounds), rng.choice(pool, remainder, replace=False)])


def _tests(schedule: Schedule, split: Split, phases: list[Selection]) -> list[list[Selection]]:
    """After each phase, the scored samples of every task, or every class, seen so far."""
    if schedule.by_task:
        tasks = []
        for t, (counts, phase) in enumerate(zip(schedule.counts, phases, strict=True)):
            parts = {place: split.scored[place] for place in np.flatnonzero(counts).tolist()}
            tasks.append(_select(parts, schedule, t, phase.columns))
        return [tasks[: t + 1] for t in range(len(tasks))]
    # Classes are numbered as they arrive, so each phase's test is the start of one long selection.
    everything = _select(dict(enumerate(split.scored)), schedule, 0, None)
    ends = np.cumsum([len(rows) for rows in split.scored])
    classes_seen = np.count_nonzero(schedule.counts.cumsum(0), axis=1)
    return [[everything[: ends[seen - 1]]] for seen in classes_seen]


def _select(parts: dict[int, np.ndarray], schedule: Schedule, task: int, columns: np.ndarray | None) -> Selection:
    """The samples in `parts`, which maps a class's place to its rows."""
    classes = np.repeat(list(parts), [len(rows) for rows in parts.values()])
    targets = classes % 2 if schedule.binary else classes
    groups = np.full(len(classes), task) if schedule.by_task else classes
    return Selection(np.concatenate(list(parts.values())), targets, groups, columns)
