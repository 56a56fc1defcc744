"""Scenarios: a phase-by-class table of counts, dealt into phases of samples."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from pydantic import NonNegativeInt, PositiveInt, validate_call

from glnpipe.config.schema import Scenario
from glnpipe.data.sources.base import Label, existing
from glnpipe.data.sources.table import numbers, read_table
from glnpipe.data.splits import Split
from glnpipe.support.errors import UserError, choose_from

_checked = validate_call(config={"arbitrary_types_allowed": True, "coerce_numbers_to_str": True})


@dataclass
class Schedule:
    """What a scenario decides. Classes are numbered by their place in the class order."""

    counts: np.ndarray  # [phases, classes]
    by_task: bool = False  # score each phase's task, not each class
    binary: bool = False  # the target is the class's place modulo 2
    permuted: bool = False  # each phase shows the same samples under a new permutation of the features


@dataclass
class Block:
    """Samples to learn or to score."""

    rows: np.ndarray
    targets: np.ndarray
    groups: np.ndarray  # the class, or task, that each is scored under
    columns: np.ndarray | None = None


@dataclass
class Stream:
    groups: list[Label]  # the classes in order of appearance, or the tasks
    targets: list[Label]  # what the learner's labels 0, 1, ... stand for
    phases: list[Block]
    tests: list[list[Block]]  # what to score after each phase
    notes: list[str] = field(default_factory=list)  # what the user should know, in sentences


def _introductions(classes: int, initial_classes: int, increment: int) -> np.ndarray:
    """[phases, classes]: phases since each class was introduced, negative before that."""
    if initial_classes > classes:
        raise UserError(f"scenario.initial_classes={initial_classes}, but there are {classes} classes. Lower it.")
    first = np.maximum((np.arange(classes) - initial_classes) // increment + 1, 0)
    return np.arange(first[-1] + 1)[:, None] - first


@_checked
def ci(*, sizes: np.ndarray, initial_classes: PositiveInt, increment: PositiveInt) -> Schedule:
    """All of a class in the phase that introduces it."""
    return Schedule(sizes * (_introductions(len(sizes), initial_classes, increment) == 0))


@_checked
def cir1(*, sizes: np.ndarray, initial_classes: PositiveInt, increment: PositiveInt) -> Schedule:
    """60% of a class, then 12%, then 4% in each phase; scaled down where that passes 100%."""
    age = _introductions(len(sizes), initial_classes, increment)
    percent = np.select([age < 0, age == 0, age == 1], [0, 60, 12], 4)
    return Schedule(sizes * percent // np.maximum(percent.sum(0), 100))


@_checked
def cir2(*, sizes: np.ndarray, initial_classes: PositiveInt, increment: PositiveInt) -> Schedule:
    """Equal parts of a class in every phase from its first on."""
    present = _introductions(len(sizes), initial_classes, increment) >= 0
    return Schedule(present * (sizes // present.sum(0)))


def iid(*, sizes: np.ndarray) -> Schedule:
    return Schedule(sizes[None])


@_checked
def permuted(*, sizes: np.ndarray, tasks: PositiveInt) -> Schedule:
    return Schedule(np.tile(sizes, (tasks, 1)), by_task=True, permuted=True)


def split(*, sizes: np.ndarray) -> Schedule:
    return replace(ci(sizes=sizes, initial_classes=2, increment=2), by_task=True, binary=True)


@_checked
def custom(*, data: Split, counts: str | dict[str, list[NonNegativeInt]]) -> Schedule:
    """A user's counts: {class: [count in each phase]}, or a table with a `class` column and one for each phase."""
    rows = _read_counts(Path(counts).expanduser()) if isinstance(counts, str) else counts
    names = list(map(str, data.classes))
    if unknown := [name for name in rows if name not in names]:
        raise UserError(
            f"scenario.counts names the class {unknown[0]!r}, which the data lack. {choose_from(unknown[0], names)}"
        )
    if missing := [name for name in names if not any(rows.get(name, ()))]:
        raise UserError(f"scenario.counts gives no samples of class {missing[0]!r}. Give every class some.")
    if len(set(map(len, rows.values()))) > 1:
        raise UserError("The rows of scenario.counts differ in length. Give every class a count for every phase.")
    table = np.array([rows[name] for name in names]).T
    totals = np.ceil(table.cumsum(0) * data.kept - 1e-9).astype(int)  # validation takes its share of each count
    return Schedule(np.diff(totals, axis=0, prepend=0))


def _read_counts(path: Path) -> dict[str, list[int]]:
    frame = read_table(existing(path, "scenario.counts"), "class")
    if "class" not in frame or frame["class"].duplicated().any():
        raise UserError(f"{path} needs a column 'class' that names each class once, and a column for each phase.")
    values = numbers(frame.drop(columns="class").fillna(0), path)
    if (values < 0).any() or (values % 1).any():
        raise UserError(f"{path} has a negative or fractional count. Give whole numbers of samples.")
    return dict(zip(frame["class"].astype(str).str.strip(), values.astype(int).tolist(), strict=True))


def _ordered(data: Split, order: list[int]) -> Split:
    return Split(*([column[index] for index in order] for column in (data.classes, data.train, data.scored, data.kept)))


def _class_order(given: list[Label] | None, classes: list[Label]) -> list[int]:
    """`given` names every class once, by label or else by position."""
    positions = list(range(len(classes)))
    if given is None:
        return positions
    for names in (list(map(str, classes)), list(map(str, positions))):
        if sorted(map(str, given)) == sorted(names):
            return [names.index(str(label)) for label in given]
    raise UserError(
        f"scenario.class_order={given} is not an order of the {len(classes)} classes. Give each once, by label "
        f"({', '.join(map(str, classes[:4]))}{', ...' * (len(classes) > 4)}) or by position from 0; or give null."
    )


def build(scenario: Scenario, data: Split, features: int, seed: int) -> Stream:
    """Fill the scenario's table without replacement."""
    data = _ordered(data, _class_order(scenario.class_order, data.classes))
    sizes = np.array([len(rows[: scenario.per_class]) for rows in data.train])
    schedule: Schedule = scenario.build("scenario", sizes=sizes, data=data)
    _check(schedule, sizes, data.classes, scenario.name)
    order = np.argsort((schedule.counts > 0).argmax(0), kind="stable")
    data, counts = _ordered(data, order.tolist()), schedule.counts[: scenario.phases, order]

    rng = np.random.default_rng(seed)
    pools = [rng.permutation(rows) if scenario.shuffle else rows for rows in data.train]
    ends = counts if schedule.permuted else counts.cumsum(0)

    def block(parts: list[np.ndarray], task: int, columns: np.ndarray | None) -> Block:
        classes = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        groups = np.full(len(classes), task) if schedule.by_task else classes
        return Block(np.concatenate(parts), classes % 2 if schedule.binary else classes, groups, columns)

    phases: list[Block] = []
    tests: list[list[Block]] = []
    for t, (count, end) in enumerate(zip(counts, ends, strict=True)):
        columns = rng.permutation(features) if schedule.permuted else None
        phase = block([pool[stop - n : stop] for pool, n, stop in zip(pools, count, end, strict=True)], t, columns)
        shown = rng.permutation(len(phase.rows)) if scenario.shuffle else phase.rows.argsort()
        phases.append(Block(phase.rows[shown], phase.targets[shown], phase.groups[shown], columns))
        scored = (count if schedule.by_task else end) > 0
        test = block(
            [rows if wanted else rows[:0] for rows, wanted in zip(data.scored, scored, strict=True)], t, columns
        )
        tests.append([*tests[-1], test] if schedule.by_task and tests else [test])

    classes = data.classes[: np.count_nonzero(counts.sum(0))]
    groups: list[Label] = [f"task {t + 1}" for t in range(len(phases))] if schedule.by_task else classes
    return Stream(groups, ["first", "second"] if schedule.binary else classes, phases, tests)


def _check(schedule: Schedule, sizes: np.ndarray, classes: list[Label], name: str) -> None:
    needed = schedule.counts.max(0) if schedule.permuted else schedule.counts.sum(0)
    for label, size, count in zip(classes, sizes, needed, strict=True):
        if not count:
            raise UserError(
                f"Class {label!r} has {size} training samples, too few to spread over the phases of scenario={name}. "
                "Add samples, raise scenario.increment, or use scenario=ci."
            )
        if count > size:
            raise UserError(
                f"scenario={name} asks for {count} samples of class {label!r}, which has {size}. Ask for fewer."
            )
    if not (sums := schedule.counts.sum(1)).all():
        raise UserError(f"Phase {sums.argmin() + 1} of scenario={name} has no samples. Remove it, or give it some.")
