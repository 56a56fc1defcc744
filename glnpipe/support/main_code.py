"""Digests of what a notebook or script defines. It has no file to read, so the objects themselves are described."""

import dis
import inspect
import pickle
import sys
from types import CodeType
from typing import Any

import cloudpickle
import xxhash


def describe(name: str) -> tuple[list[Any], set[str]]:
    """What a definition in `__main__` consists of, and the dotted names of all that it uses from modules."""
    parts: list[Any] = []
    names: set[str] = set()
    waiting, seen = [getattr(sys.modules["__main__"], name, None)], {}
    while waiting:
        item = waiting.pop()
        if isinstance(item, str | bytes | int | float | None):
            parts.append(repr(item))
        elif id(item) not in seen:
            seen[id(item)] = item
            if inspect.ismodule(item):
                names.add(item.__name__)
            elif hasattr(item, "__qualname__") and getattr(item, "__module__", None) not in ("__main__", None):
                names.add(f"{item.__module__}.{item.__qualname__}")
            else:
                waiting += _contents(item)
    return parts, names


def _contents(item: Any) -> list[Any]:
    if inspect.isclass(item):
        own = {key: value for key, value in vars(item).items() if callable(value) or not key.startswith(("__", "_abc"))}
        return [*item.__bases__, own]
    if inspect.isfunction(item):
        used = [item.__globals__[name] for name in _globals(item.__code__) if name in item.__globals__]
        enclosed = [cell.cell_contents for cell in item.__closure__ or ()]
        return [item.__code__, item.__defaults__, item.__kwdefaults__, *used, *enclosed]
    if isinstance(item, CodeType):
        return [item.co_code, item.co_names, item.co_consts]
    if isinstance(item, property):
        return [item.fget, item.fset]
    if hasattr(item, "__wrapped__"):
        return [item.__wrapped__]
    if isinstance(item, dict):
        return [*item, *item.values()]
    if isinstance(item, list | tuple):
        return [len(item), *item]
    if isinstance(item, set | frozenset):
        return sorted(map(repr, item))
    try:
        return [xxhash.xxh3_64_hexdigest(cloudpickle.dumps(item))]
    except (TypeError, pickle.PicklingError):  # an open file or the like
        return [type(item)]


def _globals(code: CodeType) -> list[str]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _globals(constant)
    return names
