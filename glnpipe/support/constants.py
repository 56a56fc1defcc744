"""Constants of the user's modules that a script has changed, as with `helper.POWER = 8`.

The module's source does not show such a change, and a worker that imports the module would not have it.
"""

import ast
import importlib
import json
import sys
from collections import Counter
from collections.abc import Iterator
from numbers import Real
from typing import Any

from glnpipe.support.code import Module, own_statements


def changed_constants(name: str) -> dict[str, str]:
    """Those that the code behind a dotted name reaches: by their dotted names, with their values as JSON."""
    statements = own_statements(name)
    modules = {module.name: module for module, _ in statements}
    changed = {}
    for home, constant, written in _constants(statements):
        importers = [name for name in modules if f"{home}.{constant}" in modules[name].imports.get(constant, [])]
        for holder in [home, *importers]:
            value = getattr(sys.modules.get(holder), constant, written)
            if isinstance(value, Real | str | None) and value != written:
                changed[f"{holder}.{constant}"] = json.dumps(value, default=lambda number: number.item())
    return changed


def set_constant(name: str, value: str) -> None:
    """Make one of the `changed_constants` hold in this process too."""
    module, _, constant = name.rpartition(".")
    setattr(importlib.import_module(module), constant, json.loads(value))


def _constants(statements: list[tuple[Module, ast.stmt]]) -> Iterator[tuple[str, str, Any]]:
    """The module, name and value of each name that the code sets only once, to a value that uses no other name."""
    variables = {name for _, statement in statements for name in _assigned_while_running(statement)}
    times_set = Counter((module.name, name) for module, each in statements for name in _assigned_on_import(each))
    for module, statement in statements:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                is_plain = not any(isinstance(node, ast.Name) for node in ast.walk(value))
                if is_plain and times_set[module.name, name] == 1 and name not in variables:
                    yield module.name, name, eval(ast.unparse(value))


def _assigned_on_import(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return []
    return [node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _assigned_while_running(statement: ast.stmt) -> Iterator[str]:
    """Such as a counter, which is no constant."""
    for node in ast.walk(statement):
        match node:
            case ast.Global(names=names):
                yield from names
            case ast.Attribute(value=owner, attr=name, ctx=ast.Store()) if ast.unparse(owner) != "self":
                yield name
