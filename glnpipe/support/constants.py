"""Constants of the user's modules that a script has changed, as with `helper.POWER = 8`.

The module's source does not show such a change, and a worker that imports the module would not have it.
"""

import ast
import importlib
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from numbers import Real

from glnpipe.support.code import own_statements


def changed_constants(name: str) -> dict[str, str]:
    """Those that the code behind a dotted name reaches: by their dotted names, with their values as JSON."""
    statements = own_statements(name)
    variables = {variable for _, statement in statements for variable in _assigned_while_running(statement)}
    changed = {}
    for module, statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=constant)]) | ast.AnnAssign(target=ast.Name(id=constant)):
                with suppress(ValueError):  # it is no literal
                    written = ast.literal_eval(statement.value or "")
                    value = getattr(sys.modules.get(module), constant, written)
                    if constant not in variables and isinstance(value, Real | str | None) and value != written:
                        changed[f"{module}.{constant}"] = json.dumps(value, default=lambda number: number.item())
    return changed


def set_constant(name: str, value: str) -> None:
    """Make one of the `changed_constants` hold in this process too."""
    module, _, constant = name.rpartition(".")
    setattr(importlib.import_module(module), constant, json.loads(value))


def _assigned_while_running(statement: ast.stmt) -> Iterator[str]:
    """Such as a counter, which is no constant."""
    for node in ast.walk(statement):
        match node:
            case ast.Global(names=names):
                yield from names
            case ast.Attribute(value=owner, attr=name, ctx=ast.Store()) if ast.unparse(owner) != "self":
                yield name
