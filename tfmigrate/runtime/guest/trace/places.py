"""The places that each statement of a file reads, and their values in a frame. Looking runs none of the user's code."""

from __future__ import annotations

import ast
import builtins
import inspect
import json
from collections import ChainMap
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

MISSING = object()
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Places:
    """By line, and by whether the code that runs is a lambda's. A place is a name, with any attributes and keys."""

    def __init__(self, tree: ast.Module) -> None:
        self.by_line: dict[tuple[int, bool], list[ast.expr]] = {}
        imports = (it for it in ast.walk(tree) if isinstance(it, ast.Import))
        modules = {alias.asname or alias.name.partition(".")[0] for it in imports for alias in it.names}
        for statement in sorted((it for it in ast.walk(tree) if isinstance(it, ast.stmt)), key=_start):
            parts = list(_own_parts(statement))
            lines = range(statement.lineno, max([statement.lineno, *(it.end_lineno or 0 for it in parts)]) + 1)
            self._add(lines, False, parts, modules)
            lambdas = [it for it in parts if isinstance(it, ast.Lambda)]
            if len(lambdas) == 1:  # a frame does not tell two apart
                self._add(lines, True, [lambdas[0].body, *_own_parts(lambdas[0].body)], modules)

    def _add(self, lines: range, in_lambda: bool, parts: list[ast.expr], modules: set[str]) -> None:
        """Only a line's first statement counts: the values are taken before the line runs."""
        binders: list[ast.expr] = [it.target for it in parts if isinstance(it, ast.NamedExpr)]
        binders += [clause.target for it in parts if isinstance(it, _COMPREHENSIONS) for clause in it.generators]
        skipped = modules | {it.id for target in binders for it in ast.walk(target) if isinstance(it, ast.Name)}
        places = [
            it
            for it in parts
            if name_of(it)
            and isinstance(getattr(it, "ctx", None), ast.Load)
            and skipped.isdisjoint(name.id for name in ast.walk(it) if isinstance(name, ast.Name))
        ]
        for line in lines:
            self.by_line.setdefault((line, in_lambda), places)


def _start(node: ast.stmt) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _own_parts(node: ast.AST) -> Iterator[ast.expr]:
    """The expressions that are evaluated with this node, and not in a block or a lambda inside it."""
    for child in () if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            yield child
        if not isinstance(child, (ast.stmt, ast.excepthandler)):
            yield from _own_parts(child)


def name_of(node: ast.expr) -> str:
    """As the analysis spells a place; "" for any other expression."""
    if isinstance(node, ast.Attribute):
        base = name_of(node.value)
        return base and f"{base}.{node.attr}"
    if isinstance(node, ast.Subscript):
        base, index = name_of(node.value), node.slice
        is_key = isinstance(index, ast.Constant) and type(index.value) in (str, int)
        key = json.dumps(getattr(index, "value", None)) if is_key else name_of(index)
        return base and key and f"{base}[{key}]"
    return node.id if isinstance(node, ast.Name) else ""


def names_in(frame: FrameType) -> Mapping[str, Any]:
    return ChainMap(frame.f_locals, frame.f_globals, vars(builtins))


def value_of(node: ast.expr, names: Mapping[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return names.get(node.id, MISSING)
    if isinstance(node, ast.Constant):
        return node.value
    if not isinstance(node, (ast.Attribute, ast.Subscript)) or (owner := value_of(node.value, names)) is MISSING:
        return MISSING
    if isinstance(node, ast.Attribute):
        return inspect.getattr_static(owner, node.attr, MISSING)
    key, kind = (
        value_of(node.slice, names),
        next((it for it in (dict, list, tuple) if issubclass(type(owner), it)), None),
    )
    try:
        return kind.__getitem__(owner, key) if kind and type(key) in (str, int) else MISSING
    except (LookupError, TypeError):
        return MISSING
