"""Edit import statements."""

from __future__ import annotations

import re
from collections.abc import Mapping

from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.text import source
from tfmigrate.syntax import nodes


def path_of(statement: nodes.Import, alias: nodes.Alias) -> str:
    """What the alias imports; for a star, the module."""
    return alias.name if statement.module is None else statement.bound_path(alias).removesuffix(".*")


def root_of(node: nodes.Node, path: str) -> tuple[nodes.Node, str]:
    """The part of a dotted expression that is not spelled as its path is, and that part's path."""
    while type(node) is nodes.Attribute and path.endswith(f".{node.name}"):
        node, path = node.base, path.rpartition(".")[0]
    return node, path


def redirect(module: Module, statement: nodes.Import, targets: Mapping[nodes.Alias, str | None]) -> list[Edit]:
    """Make aliases import other paths under the same names. Those whose target is None are removed."""
    groups: dict[str | None, dict[nodes.Alias, str]] = {}
    if kept := {alias: source(module, alias) for alias in statement.names if alias not in targets}:
        groups[statement.module] = kept
    for alias, target in targets.items():
        if target:
            origin, text = _spelling(statement, alias, target)
            groups.setdefault(origin, {})[alias] = text
    if not groups:
        return [_removal(module, statement)]

    (home, staying), *others = groups.items()
    lines = [("import " if it is None else f"from {it} import ") + ", ".join(texts.values()) for it, texts in others]
    changes = [edits.replace(module, alias, text) for alias, text in staying.items() if text != source(module, alias)]
    if home != statement.module:
        opening = re.compile(r"(from[\s\\]+[\w.]+[\s\\]+)?import").match(module.code, statement.start)
        assert opening is not None
        text = "import" if home is None else f"from {home} import"
        changes.append(edits.replace_between(module, *opening.span(), text))
    # Aliases are laid out as arguments are.
    listed = {alias: nodes.Argument(alias.start, alias.end, None, "", _NOTHING) for alias in statement.names}
    as_call = nodes.Call(statement.start, statement.end, _NOTHING, tuple(listed.values()), statement.start)
    changes += edits.remove_arguments(module, as_call, [it for alias, it in listed.items() if alias not in staying])
    return changes + [edits.insert_after(module, statement, *lines)] * bool(lines)


_NOTHING = nodes.Literal(0, 0, None)


def _spelling(statement: nodes.Import, alias: nodes.Alias, target: str) -> tuple[str | None, str]:
    """The module to import from, if any, and the text of the alias."""
    if alias.name == "*":
        return target, "*"
    if statement.module is None and not alias.asname and target.startswith(statement.bound_name(alias)):
        return None, target
    origin, _, last = target.rpartition(".")
    if statement.module is None or not origin:
        origin, last = "", target
    bound = statement.bound_name(alias)
    return origin or None, last if last == bound else f"{last} as {bound}"


def _removal(module: Module, statement: nodes.Import) -> Edit:
    parent = module.index.parent(statement)
    blocks: list[tuple[nodes.Node, ...]] = [getattr(parent, field, ()) for field in ("body", "orelse", "final")]
    block = next(it for it in blocks if statement in it)
    # The other imports of an inner block may be removed in the same round.
    is_last = parent is not module.tree and statement is block[-1] and all(type(it) is nodes.Import for it in block)
    return edits.replace(module, statement, "pass") if is_last else edits.remove_statement(module, statement)
