"""What learners hold: the state that a class declares for saving, and the size of any object."""

import io
import json
import pickle
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

_PLAIN = np.ndarray, np.generic, int, float


class Stateful:
    """A class whose `learned` names the attributes that learning changes.

    Each is an array, a number, a random generator, another `Stateful`, or a named tuple or fixed-length list of them.
    A class that declares nothing, as a user's gating may, is taken to have learned all it holds of the first three.
    """

    learned: tuple[str, ...] | None = None

    def state(self) -> dict[str, np.ndarray]:
        """Everything learned, as plain arrays under dotted names."""
        return dict(_arrays(self, ""))

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """Put `state` back into an object that was built with the same settings."""
        _restored(self, "", state)


def _members(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    if isinstance(value, tuple):
        return value._asdict()  # type: ignore[attr-defined]
    if value.learned is None:
        return {name: item for name, item in vars(value).items() if isinstance(item, (*_PLAIN, np.random.Generator))}
    return {name: getattr(value, name) for name in value.learned if getattr(value, name) is not None}


def _arrays(value: Any, prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, _PLAIN):
        yield prefix.removesuffix("."), np.asarray(value)
    elif isinstance(value, np.random.Generator):
        yield prefix.removesuffix("."), np.array(json.dumps(value.bit_generator.state, default=np.ndarray.tolist))
    else:
        for name, member in _members(value).items():
            yield from _arrays(member, f"{prefix}{name}.")


def _restored(value: Any, prefix: str, state: dict[str, np.ndarray]) -> Any:
    if isinstance(value, _PLAIN):
        array = state[prefix.removesuffix(".")]
        return array if array.ndim else array.item()
    if isinstance(value, np.random.Generator):
        value.bit_generator.state = json.loads(state[prefix.removesuffix(".")].item())
        return value
    members = {name: _restored(member, f"{prefix}{name}.", state) for name, member in _members(value).items()}
    if isinstance(value, list):
        return list(members.values())
    if isinstance(value, tuple):
        return type(value)(**members)
    vars(value).update(members)
    return value


class _Tally(io.RawIOBase):
    """A file that only counts."""

    size = 0

    def write(self, data: Any) -> int:
        self.size += memoryview(data).nbytes
        return memoryview(data).nbytes


class _Measure(pickle.Pickler):
    """Pickling reaches all that an object holds. Arrays and tensors are noted and not copied, and code is skipped."""

    def __init__(self, file: _Tally) -> None:
        super().__init__(file, protocol=5)
        self.arrays: dict[int, Any] = {}

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType | types.ModuleType):
            return 0
        if hasattr(type(value), "nbytes") and str(getattr(value, "dtype", "object")) != "object":
            self.arrays[id(value)] = value
            return 0
        return None

    def reducer_override(self, value: Any) -> Any:
        try:
            reduced = value.__reduce_ex__(5)
        except TypeError, RuntimeError, pickle.PicklingError:  # a lock, an open file, a generator
            return int, ()
        return (int, ()) if isinstance(reduced, str) else reduced


def held_bytes(value: Any) -> int:
    """The size of all that an object holds, however deep.

    >>> held_bytes({"means": [np.zeros(1000), np.zeros(500)]}) // 1000
    12
    """
    tally = _Tally()
    measure = _Measure(tally)
    measure.dump(value)
    return tally.size + sum(int(array.nbytes) for array in measure.arrays.values())
