"""Constants of the user's modules that a script has changed, as with `helper.POWER = 8`.

The module's source does not show such a change, and a worker that imports the module would not have it.
"""

import ast
import importlib
import json
import sys
from collections.abc import Iterator
from numbers import Real
from typing import Any

from glnpipe.support.code import own_statements


def changed_constants(name: str) -> dict[str, str]:
    """Those that the code behind a dotted name reaches: by their dotted names, with their values as JSON."""
    statements = own_statements(name)
    variables = {variable for _, statement in statements for variable in _assigned_while_running(statement)}
    modules = {module.name: module for module, _ in statements}
    changed = {}
    for home, statement in statements:
        for constant, written in _constant(statement):
            origin = f"{home.name}.{constant}"
            importers = [module.name for module in modules.values() if origin in module.imports.get(constant, [])]
            for holder in [home.name, *importers]:
                value = getattr(sys.modules.get(holder), constant, written)
                if constant not in variables and isinstance(value, Real | str | None) and value != written:
                    changed[f"{holder}.{constant}"] = json.dumps(value, default=lambda number: number.item())
    return changed


def set_constant(name: str, value: str) -> None:
    """Make one of the `changed_constants` hold in this process too."""
    module, _, constant = name.rpartition(".")
    setattr(importlib.import_module(module), constant, json.loads(value))


def _constant(statement: ast.stmt) -> Iterator[tuple[str, Any]]:
    """The name and the value, if the statement gives a name a value that uses no other name."""
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            if not any(isinstance(node, ast.Name) for node in ast.walk(value)):
                yield name, eval(ast.unparse(value))


def _assigned_while_running(statement: ast.stmt) -> Iterator[str]:
    """Such as a counter, which is no constant."""
    for node in ast.walk(statement):
        match node:
            case ast.Global(names=names):
                yield from names
            case ast.Attribute(value=owner, attr=name, ctx=ast.Store()) if ast.unparse(owner) != "self":
                yield name
