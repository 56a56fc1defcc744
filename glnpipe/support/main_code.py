"""Digests of what a notebook or script defines. It has no file to read, so the objects themselves are described."""

import dis
import functools
import inspect
import pickle
import sys
from types import CodeType
from typing import Any

import cloudpickle
import xxhash

from glnpipe.support.errors import UserError


def describe(name: str) -> tuple[list[Any], dict[str, Any]]:
    """What a definition in `__main__` consists of, and all that it uses from modules, by dotted name."""
    parts: list[Any] = []
    used: dict[str, Any] = {}
    waiting, seen = [getattr(sys.modules["__main__"], name, None)], {}
    while waiting:
        item = waiting.pop()
        if isinstance(item, str | bytes | int | float | None):
            parts.append(repr(item))
        elif id(item) not in seen:
            seen[id(item)] = item
            if inspect.ismodule(item):
                used[item.__name__] = item
            elif hasattr(item, "__qualname__") and getattr(item, "__module__", None) not in ("__main__", None):
                used[f"{item.__module__}.{item.__qualname__}"] = item
            else:
                waiting += _contents(item)
    return parts, used


def check_current(name: str, item: Any) -> None:
    """Refuse a module, class or function from before an edit of its file, which a digest would take for the new one."""
    module, _, attribute = name.rpartition(".")
    if inspect.ismodule(item):
        is_current = sys.modules.get(name) is item
    else:
        is_current = item.__qualname__ != attribute or getattr(sys.modules.get(module), attribute, None) is item
    if not is_current:
        raise UserError(f"{name} has been edited since it was imported here. Import it again.")


def _contents(item: Any) -> list[Any]:
    if inspect.isclass(item):
        own = {key: value for key, value in vars(item).items() if callable(value) or not key.startswith(("__", "_abc"))}
        own.pop("__annotate_func__", None)  # it holds all of the class, with its line number and caches
        return [*item.__bases__, own]
    if inspect.isfunction(item):
        used = [item.__globals__[name] for name in _globals(item.__code__) if name in item.__globals__]
        enclosed = [cell.cell_contents for cell in item.__closure__ or ()]
        return [item.__code__, item.__defaults__, item.__kwdefaults__, *used, *enclosed]
    if isinstance(item, CodeType):
        return [item.co_code, item.co_names, item.co_consts]
    if isinstance(item, property):
        return [item.fget, item.fset]
    if isinstance(item, functools.cached_property):
        return [item.func]
    if isinstance(item, functools.partial):
        return [item.func, item.args, item.keywords]
    if inspect.ismethod(item):
        return [item.__func__, item.__self__]
    if hasattr(item, "__wrapped__"):
        return [item.__wrapped__]
    if isinstance(item, dict):
        return [*item, *item.values()]
    if isinstance(item, list | tuple):
        return [len(item), *item]
    if isinstance(item, set | frozenset):
        return sorted(map(repr, item))
    if type(item).__module__ == "__main__":  # a pickle of it would differ from one process to the next
        return [type(item), getattr(item, "__dict__", None)]
    try:
        return [xxhash.xxh3_64_hexdigest(cloudpickle.dumps(item))]
    except TypeError, pickle.PicklingError:  # an open file or the like
        return [type(item), getattr(item, "__dict__", None)]


def _globals(code: CodeType) -> list[str]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _globals(constant)
    return names
