"""Digests of source code, so that work is reused only while the code that did it stays the same.

A digest covers a definition and, in turn, every definition that it names, in glnpipe and in the user's own
modules. Comments, docstrings, layout and file names do not count, and neither does code that it never names.
Installed libraries count by name alone.
"""

import ast
import functools
import importlib.util
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from glnpipe.support import main_code
from glnpipe.support.files import cache_root, digest, write_text

# Settings count by their values, and messages change no number.
_NOT_FOLLOWED = "glnpipe.config.", *(f"glnpipe.support.{module}." for module in ("code", "console", "errors", "text"))
_UNNAMED = "*"  # stands for imports that count whether or not a statement names them
_AS_LOADED: dict[str, tuple[ModuleSpec, bytes]] = {}  # the source of each of the user's modules that is in use


def code_digest(*names: str) -> str:
    """A digest of the code behind dotted names, such as `mine.Neighbours`. A module's name covers all of it."""
    if all(name.startswith("glnpipe.") for name in names):
        return _remembered(names)
    return _digest(names)


def _digest(names: tuple[str, ...]) -> str:
    return digest(sorted(_reach(names)[0]))


def own_statements(name: str) -> list[tuple[Module, ast.stmt]]:
    """The statements of the user's modules that the code behind a dotted name reaches, each with its module."""
    return [] if name.startswith("glnpipe.") else _reach((name,))[1]


def _reach(names: tuple[str, ...]) -> tuple[set[str], list[tuple[Module, ast.stmt]]]:
    """A text for each thing that the code behind `names` consists of, and its `own_statements`."""
    packages = {name.partition(".")[0] for name in names}
    find_own = functools.cache(lambda name: _find(name, packages))

    def find(name: str) -> tuple[Module, str] | None:
        return _find_in_glnpipe(name) if name.startswith("glnpipe.") else find_own(name)

    texts, own, seen, waiting = set(), {}, set(), list(names)
    while waiting:
        name = waiting.pop()
        if name in seen or f"{name}.".startswith(_NOT_FOLLOWED):
            continue
        seen.add(name)
        if name.startswith("__main__."):
            parts, objects = main_code.describe(name.split(".")[1])
            texts.add(digest([parts, sorted(objects)]))
            waiting += objects
            for used in filter(find, objects):
                main_code.check_current(used, objects[used])
        elif found := find(name):
            module, attribute = found
            for statement in module.needed_for(attribute):
                texts.add(statement.text)
                if not module.name.startswith("glnpipe"):
                    own[statement.node] = module
                for used in statement.names:
                    first, dot, rest = used.partition(".")
                    if first in module.definitions:
                        waiting.append(f"{module.name}.{first}")
                    for origin in module.imports.get(first, []):
                        waiting.append(origin + dot + rest)
                        if not find(origin + dot + rest):
                            texts.add(f"{first} is {origin}")
            for imported in [attribute, _UNNAMED] if attribute else module.imports:
                waiting += module.imports.get(imported, [])
        elif name in names:
            texts.add(name)
    return texts, [(module, node) for node, module in own.items()]


def _edition() -> str:
    """Changes whenever one of glnpipe's files does, or the Python that parses them."""
    stats = {str(path): path.stat() for path in _OUR_FILES if path.exists()}
    return digest([sys.version, {path: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats.items()}])


_OUR_FILES = list(Path(__file__).parent.parent.rglob("*.py"))
_EDITION_AT_START = _edition()


@functools.cache
def _remembered(names: tuple[str, ...]) -> str:
    """Parsing glnpipe would slow every command, so its digests are kept on disk until any of its files changes."""
    path = cache_root() / "digests" / _EDITION_AT_START / digest(names)
    with suppress(OSError):
        if _edition() == _EDITION_AT_START:
            return path.read_text()
    found = _digest(names)
    with suppress(OSError):  # the cache may be read-only
        if _edition() == _EDITION_AT_START:
            write_text(path, found)
    return found


def is_own_code(name: str) -> bool:
    """Whether text such as `mine.rule` names a definition in glnpipe or in the user's code."""
    if not all(part.isidentifier() for part in name.split(".")):
        return False
    if name.startswith("__main__."):
        return True
    if not (found := _find(name, set())):
        return False
    module, attribute = found
    return attribute in module.definitions or attribute in module.imports


@dataclass
class _Statement:
    """One at the top level of a module."""

    node: ast.stmt

    @functools.cached_property
    def text(self) -> str:
        return ast.unparse(_Bare().visit(self.node))

    @functools.cached_property
    def names(self) -> set[str]:
        return set(_dotted_names(self.node))


def _dotted_names(node: ast.AST) -> Iterator[str]:
    """The names that code uses, each with all its attributes, as in `np.linalg.norm`."""
    inner = node
    attributes: list[str] = []
    while isinstance(inner, ast.Attribute):
        attributes.insert(0, inner.attr)
        inner = inner.value
    if isinstance(inner, ast.Name):
        yield ".".join([inner.id, *attributes])
    else:
        for child in ast.iter_child_nodes(inner):
            yield from _dotted_names(child)


class _Bare(ast.NodeTransformer):
    """Removes docstrings and imports."""

    def visit(self, node: ast.AST) -> Any:
        return None if _does_nothing(node) else self.generic_visit(node)


def _does_nothing(node: ast.AST) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Import | ast.ImportFrom)


@dataclass
class Module:
    """What a module's source defines and imports."""

    name: str
    definitions: dict[str, list[_Statement]] = field(default_factory=lambda: defaultdict(list))
    effects: list[_Statement] = field(default_factory=list)  # other statements, which may change anything
    imports: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # local name: dotted names

    def needed_for(self, attribute: str) -> Iterable[_Statement]:
        yield from self.effects
        for name in [attribute] if attribute else self.definitions:
            yield from self.definitions.get(name, [])


@functools.cache
def _parse(name: str, path: Path, source: bytes) -> Module:
    module, tree = Module(name), ast.parse(source, path)
    package = name if path.name == "__init__.py" else name.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                module.imports[alias.asname or top].append(alias.name if alias.asname else top)
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                module.imports[alias.asname or alias.name].append(f"{origin}.{alias.name}".removesuffix(".*"))
    if not name.startswith("glnpipe"):
        module.imports[_UNNAMED] += _imported_for_effect(tree)
    for node in tree.body:
        if defined := _defined(node):
            statement = _Statement(node)
            for each in defined:
                module.definitions[each].append(statement)
            if not name.startswith("glnpipe") and _may_be_registered(node, module):
                module.effects.append(statement)
        elif not _does_nothing(node) and not _is_skipped_on_import(node):
            module.effects.append(_Statement(node))
    return module


def _may_be_registered(node: ast.stmt, module: Module) -> bool:
    """Whether a decorator could file the definition somewhere, from where code takes it without naming it."""
    for decorator in getattr(node, "decorator_list", []):
        origins = module.imports.get(next(_dotted_names(decorator), "").partition(".")[0], [""])
        if origins[0].partition(".")[0] not in {"numba", *sys.stdlib_module_names}:
            return True
    return False


def _imported_for_effect(tree: ast.Module) -> list[str]:
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} | {"glnpipe"}
    aliases = [alias for node in tree.body if isinstance(node, ast.Import) for alias in node.names]
    return [alias.name for alias in aliases if (alias.asname or alias.name).partition(".")[0] not in used]


def _defined(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.TypeAlias(name=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=[ast.Tuple(elts=items)]) if all(isinstance(item, ast.Name) for item in items):
            return list(map(ast.unparse, items))
    return []


def _is_skipped_on_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) in ("TYPE_CHECKING", "__name__ == '__main__'")


def _find(name: str, packages: set[str]) -> tuple[Module, str] | None:
    """The module that a dotted name points into, and the attribute; None in a library that is not among `packages`."""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names or top == "__main__" or not (spec := importlib.util.find_spec(top)):
        return None
    place = next(iter(spec.submodule_search_locations or [spec.origin or ""]))
    if top not in {"glnpipe", *packages} and _is_installed(place):
        return None
    module, path, attribute = _locate(name, place)
    if path.suffix != ".py" or not path.is_file():
        return None
    return _parse(module, path, _source(module, path)), attribute


@functools.cache
def _find_in_glnpipe(name: str) -> tuple[Module, str] | None:
    return _find(name, set())


def _locate(name: str, place: str) -> tuple[str, Path, str]:
    """The module, its file and the attribute, for a name whose first part is the file or folder `place`."""
    parts, depth = name.split("."), 1
    for part in parts[1:]:
        if not (found := next(filter(os.path.exists, (f"{place}/{part}.py", f"{place}/{part}/")), None)):
            break
        place, depth = found, depth + 1
    path = Path(place) if place.endswith(".py") else Path(place, "__init__.py")
    return ".".join(parts[:depth]), path, "".join(parts[depth : depth + 1])


def _source(module: str, path: Path) -> bytes:
    """The file as it was when the module was loaded, so that a digest describes the code that runs."""
    if module.partition(".")[0] == "glnpipe":
        return _read_once(path)
    if not (spec := getattr(sys.modules.get(module), "__spec__", None)):
        return path.read_bytes()
    if module not in _AS_LOADED or _AS_LOADED[module][0] is not spec:  # each load makes a new spec
        _AS_LOADED[module] = spec, path.read_bytes()
    return _AS_LOADED[module][1]


_read_once = functools.cache(Path.read_bytes)


def unload_if_edited() -> None:
    """Have the user's modules imported afresh if one has been edited, as happens between two calls in a notebook."""
    in_use = {
        module: (Path(str(spec.origin)), source)
        for module, (spec, source) in _AS_LOADED.items()
        if getattr(sys.modules.get(module), "__spec__", None) is spec
    }
    if any(path.exists() and path.read_bytes() != source for path, source in in_use.values()):
        for module in in_use:
            del sys.modules[module]


@functools.cache
def _is_installed(place: str) -> bool:
    return bool({"site-packages", "dist-packages"} & set(Path(place).parts))
