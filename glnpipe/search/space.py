"""Search spaces. A range is written as on Hydra's command line."""

import copy
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from hydra.types import RunMode
from omegaconf import OmegaConf
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from glnpipe.config.compose import MAX_GRID, Composer
from glnpipe.config.overrides import forgiving, is_varied, key_of, parse, render
from glnpipe.support.errors import UserError

_NOT_SEARCHED = {
    "seed": "Seeds are replicates: set sweep.seeds.",
    "split": "Trials are scored on the validation split.",
    "holdout": "All trials must be scored on the same samples.",
} | dict.fromkeys(
    ("sweep", "wandb", "output", "device", "hydra", "score_every", "novelty", "label_lag"), "Give it one value."
)

_BENCHMARK = "dataset", "scenario", "experiment"  # each choice of these gets a search of its own
_MOST_BENCHMARKS, _MOST_CHOICES = 100, 1000
_MISSING = object()

Values = dict[str, Any]


@dataclass
class Parameter:
    distribution: BaseDistribution  # choices are text, as Hydra reads them
    when: dict[str, list[str]] = field(default_factory=dict)

    def values(self, key: str, ends_only: bool = False) -> list[Any]:
        match self.distribution:
            case CategoricalDistribution(choices=choices):
                return list(choices)
            case IntDistribution(low=low, high=high) | FloatDistribution(low=low, high=high) if ends_only:
                return [low, high]
            case IntDistribution(low=low, high=high, step=step) if (high - low) // step < MAX_GRID:
                return list(range(low, high + 1, step))
        if _is_benchmark(key):
            raise UserError(f"Each value of {key} gets a search of its own, so it cannot be a range. List the values.")
        raise UserError(f"sweep.sampler=grid cannot try every value of {key}. List the values, or use another sampler.")


def distribution(override: str, compose: Composer) -> BaseDistribution:
    parsed = parse(override)
    sweep: Any = parsed.value()
    try:
        if parsed.is_interval_sweep():
            if unknown := sweep.tags - {"log"}:
                raise ValueError(f"{min(unknown)} is no tag; log is")
            if not math.isfinite(sweep.end - sweep.start):
                raise ValueError("it must be finite")
            if isinstance(sweep.start, int) and isinstance(sweep.end, int):
                return IntDistribution(sweep.start, sweep.end, log="log" in sweep.tags)
            return FloatDistribution(sweep.start, sweep.end, log="log" in sweep.tags)
        if parsed.is_range_sweep() and isinstance(steps := sweep.range(), range):
            return IntDistribution(steps[0], steps[-1], step=steps.step)
        if not parsed.is_sweep_override():
            raise ValueError("it is a single value, which belongs under config")
        if len(choices := compose.choices(override, _MOST_CHOICES + 1)) > _MOST_CHOICES:
            raise ValueError(f"it has over {_MOST_CHOICES:,} choices")
        return CategoricalDistribution(choices)
    except UserError:
        raise
    except (ValueError, IndexError, AssertionError) as error:
        raise UserError(
            f"Cannot search {override} ({error}). "
            "Give a list, range(10,101,10), interval(0,1) or tag(log,interval(0.001,1))."
        ) from error


class Space:
    """The `fixed` overrides of every trial, and the parameters that vary."""

    def __init__(self, entries: dict[str, Any], overrides: list[str], compose: Composer) -> None:
        """On the command line, a sweep adds or replaces a parameter, and a single value fixes it."""
        self.compose = compose
        self.parameters = {key: _parameter(key, entry, compose) for key, entry in entries.items()}
        self.fixed = []
        for override in overrides:
            key = next((key for key in self.parameters if key_of(key) == key_of(override)), override.partition("=")[0])
            if is_varied(override):
                when = self.parameters[key].when if key in self.parameters else {}
                self.parameters[key] = Parameter(distribution(override, compose), when)
            else:
                self.parameters.pop(key, None)
                self.fixed.append(override)
        if all(map(_is_benchmark, self.parameters)):
            raise UserError("The sweep has nothing to search. Add a parameter under space, or use `glnpipe run -m`.")
        for key in self.parameters:
            if remedy := _NOT_SEARCHED.get(key_of(key).split(".")[0]):
                raise UserError(f"{key} cannot be searched. {remedy}")
        self.parameters = dict(sorted(self.parameters.items(), key=lambda item: item[0] not in compose.groups))
        self._check_conditions()

    def _check_conditions(self) -> None:
        keys = list(self.parameters)
        for key, parameter in self.parameters.items():
            for other, wanted in parameter.when.items():
                if other in keys[keys.index(key) :]:
                    raise UserError(f"{key} depends on {other}. Put {other} first in the space.")
                if other in self.compose.groups:
                    options = self.compose.loader.get_group_options(other)
                elif other in keys:
                    options = [_canonical(str(value)) for value in self.parameters[other].values(other)]
                elif OmegaConf.select(self.compose.base(self.fixed), other, default=_MISSING) is _MISSING:
                    raise UserError(f"{key} depends on {other}, which is no setting. Check its spelling.")
                else:
                    continue
                if unknown := [value for value in wanted if value not in options]:
                    raise UserError(
                        f"{key} depends on {other}={unknown[0]}, which cannot occur. Choose from: {', '.join(options)}."
                    )

    def overrides(self, values: Values) -> list[str]:
        return self.fixed + [f"{key}={value}" for key, value in values.items()]

    def run_overrides(self) -> list[str]:
        """What a single run needs on its command line, beside the parameters, to be a trial's."""
        of_the_command = "sweep.", "hydra", "output", "wandb."
        overrides = [item for item in self.fixed if not key_of(item).startswith(of_the_command)]
        if self.compose.load(overrides).hydra.mode == RunMode.MULTIRUN:
            overrides.append("hydra.mode=RUN")
        return [*self.compose.flags, *overrides]

    def by_benchmark(self) -> list[tuple[list[str], Space]]:
        """Each choice of data and scenario, with the space that is left. Searching them would pick the easiest."""
        options = {key: parameter.values(key) for key, parameter in self.parameters.items() if _is_benchmark(key)}
        for key in options:
            if others := [other for other in self.parameters[key].when if other in self.parameters.keys() - options]:
                raise UserError(f"{key} cannot depend on {others[0]}, since all trials must meet the same stream.")
        spaces: list[tuple[list[str], Space]] = []
        for values in self._expand(options, {}):
            if len(spaces) == _MOST_BENCHMARKS:
                raise UserError(f"The space has over {_MOST_BENCHMARKS} data sets and scenarios. Give fewer values.")
            space, benchmark = copy.copy(self), [f"{key}={value}" for key, value in values.items()]
            space.fixed = self.overrides(values)
            space.parameters = {key: parameter for key, parameter in self.parameters.items() if key not in options}
            spaces.append((benchmark, space))
        return spaces

    def is_within(self, trials: int) -> bool:
        """Whether so many trials can try every combination."""
        try:
            return len(self.grid(trials + 1)) <= trials
        except UserError:  # a range has too many values to list
            return False

    def active(self, key: str, values: Values) -> bool:
        """Whether the parameter applies, given the values of those before it."""
        return all(self._value(other, values) in wanted for other, wanted in self.parameters[key].when.items())

    def _value(self, key: str, values: Values) -> str | None:
        given = dict(override.partition("=")[::2] for override in self.overrides(values))
        if key in given or key in self.parameters:
            return _canonical(given[key]) if key in given else None
        base = self.compose.base(self.overrides(values))
        return render(OmegaConf.select(base, f"{key}.name" if key in self.compose.groups else key))

    def _expand(self, options: dict[str, list[Any]], values: Values) -> Iterator[Values]:
        if not options:
            yield values
            return
        (key, choices), *rest = options.items()
        for more in [{key: choice} for choice in choices] if self.active(key, values) else [{}]:
            yield from self._expand(dict(rest), values | more)

    def grid(self, limit: int) -> list[Values]:
        options = {key: parameter.values(key) for key, parameter in self.parameters.items()}
        return list(itertools.islice(self._expand(options, {}), limit))

    def probes(self) -> list[Values]:
        """Points that try each choice and each end of a range, under every choice of groups and conditions."""
        ends = {key: parameter.values(key, ends_only=True) for key, parameter in self.parameters.items()}
        deciding = self.compose.groups.union(*(parameter.when for parameter in self.parameters.values()))
        usual = {key: values if key in deciding else values[:1] for key, values in ends.items()}
        points: list[Values] = []
        for key in ends:
            for point in self._expand(usual | {key: ends[key]}, {}):
                if point not in points:
                    points.append(point)
        return points

    def describe(self) -> dict[str, str]:
        return {
            key: f"{parameter.distribution} when {parameter.when}" if parameter.when else str(parameter.distribution)
            for key, parameter in self.parameters.items()
        }


def _is_benchmark(key: str) -> bool:
    return key_of(key).partition(".")[0] in _BENCHMARK


def _canonical(value: str) -> str:
    """One spelling for each value, so that a condition on 0.1 holds for 0.10."""
    return render(parse(f"key={value}").value())


def _parameter(key: str, entry: Any, compose: Composer) -> Parameter:
    when = {}
    if isinstance(entry, dict):
        if set(entry) != {"values", "when"} or not isinstance(entry["when"], dict):
            raise UserError(
                f"space.{key} must be a list, a range such as interval(0,1), or {{values: ..., when: {{key: value}}}}."
            )
        when = {
            other: [_canonical(render(v)) for v in (value if isinstance(value, list) else [value])]
            for other, value in entry["when"].items()
        }
        entry = entry["values"]
    text = f"choice({','.join(map(render, entry))})" if isinstance(entry, list) else entry
    return Parameter(distribution(forgiving(f"{key}={text}"), compose), when)
