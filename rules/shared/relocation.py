"""Fix the imports and expressions that name a symbol which Keras 3 does not have there."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tfmigrate.analysis.domain import symbols
from tfmigrate.analysis.domain.facts import Facts, SymbolUse
from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes import edits, import_edits
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.fixes.text import source
from tfmigrate.syntax import nodes

from . import stand_ins

ADDONS = "tensorflow_addons"
_MISSING = (
    r"No module named '(?P<module>[\w.]+)'(?P<name>)",
    r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'",
    r"module '(?P<module>[\w.]+)' has no attribute '(?P<name>\w+)'",
)
_PRIVATE_COPY = "the copy in tensorflow.python.keras is private, and older than Keras 2.15"


def losses(facts: Facts) -> Iterator[tuple[SymbolUse, symbols.Loss]]:
    """The uses that fail. Those through a name whose import or assignment has failed already are left out."""
    for use in facts.of(SymbolUse):
        is_import = type(use.node) is nodes.Alias
        loss = symbols.loss_of(use.symbol.path, is_import)
        if loss is None:
            continue
        root, root_path = import_edits.root_of(use.node, use.symbol.path)
        is_starred = type(root) is nodes.Name and root is use.node and not symbols.loss_of(root_path.rpartition(".")[0])
        if is_import or is_starred or not symbols.loss_of(root_path):
            yield use, loss


def successor_of(path: str) -> str | None:
    loss = symbols.loss_of(path, True) or symbols.loss_of(path)
    return loss.successor or symbols.bundled_helper(loss.name) if loss else None


def paths_lost_in(error: str) -> list[str]:
    """The paths that an error message says are missing, of those that Keras 3 is known to lack."""
    paths = [
        ".".join(filter(None, found.group("module", "name"))) for it in _MISSING for found in re.finditer(it, error)
    ]
    public = [re.sub(r"^keras\.(api\.)?_tf_keras", "tensorflow", it).replace("keras.api", "keras") for it in paths]
    lost = [it for it in public if symbols.loss_of(it, True) or symbols.loss_of(it)]
    return [it for it in lost if ".optimizers.legacy." not in it and ADDONS not in error]  # these have their own rules


def respell(module: Module, node: nodes.Node, path: str, target: str) -> Fix:
    """Write another path for an expression, through the name that it starts with where that leads there."""
    root, root_path = import_edits.root_of(node, path)
    if root is not node and target.startswith(f"{root_path}.") and not symbols.loss_of(root_path, True):
        text = source(module, root) + target[len(root_path) :]
    else:
        text = edits.imported(target)
    return _towards(target, (edits.replace(module, node, text),))


def _towards(target: str, changes: Sequence[Edit]) -> Fix:
    is_private = target.startswith(symbols.BUNDLED)
    title = "use " + target.replace("tensorflow.keras", "tf.keras")
    return Fix(title, tuple(changes), _PRIVATE_COPY if is_private else None, is_private)


def of_expression(module: Module, node: nodes.Node, path: str) -> Fix | None:
    if path.startswith(ADDONS):
        return stand_ins.for_addons(module, node, path[len(ADDONS) + 1 :])
    if target := successor_of(path):
        is_misread = symbols.is_namespace(target) and module.index.call_of(node)
        return None if is_misread else respell(module, node, path, target)
    loss = symbols.loss_of(path, True)
    return stand_ins.for_keras(module, node, loss.name) if loss else None


class _Plan(NamedTuple):
    target: str | None
    """What to import instead, if anything."""
    fixes: list[Fix]


def _plan(module: Module, statement: nodes.Import, alias: nodes.Alias) -> _Plan | None:
    path = import_edits.path_of(statement, alias)
    target = successor_of(path)
    if alias.name == "*" or (statement.module is None and not alias.asname and not path.startswith(ADDONS)):
        root = path.partition(".")[0]
        # A plain `import a.b` binds `a`; the expressions that go on from there have findings of their own.
        target = target if alias.name == "*" or (target or "").startswith(root) else root
        return _Plan(target, [_towards(target, ())]) if target else None
    if target and not symbols.is_namespace(target):
        return _Plan(target, [_towards(target, ())])

    found = module.index.references(statement.bound_name(alias))
    bound = statement.bound_path(alias)
    if found is None or (not found and os.path.basename(module.path) == "__init__.py"):
        return _Plan(target, [_towards(target, ())]) if target and found is None else None
    if not found:
        return _Plan(None, [Fix("remove the unused import", ())])
    last = bound.rpartition(".")[2]
    # With an import in each branch of a version test, the references have to stay as they are.
    is_shared = len(module.index.imported[statement.bound_name(alias)]) > 1
    parent = (successor_of(bound + found[0][1]) or "").removesuffix(found[0][1]) if is_shared else None
    for home in filter(None, (target, f"{symbols.BUNDLED}.utils.{last}", parent)):
        if all(_is_found_under(home, module, node, bound, rest) for node, rest in found):
            return _Plan(home, [_towards(home, ())])
    fixes = [of_expression(module, node, bound + rest) for node, rest in found]
    is_rewritable = all(fixes) and (not is_shared or path.startswith(ADDONS))
    return _Plan(None, list(filter(None, fixes))) if is_rewritable else None


def _is_found_under(home: str, module: Module, node: nodes.Node, bound: str, rest: str) -> bool:
    """Whether the reference stays right, or gets a finding of its own, if its import is pointed at `home`."""
    if not rest:
        return symbols.is_namespace(home) and not module.index.call_of(node)
    if successor_of(bound + rest) == home + rest:
        return True
    is_same_module = symbols.loss_of(bound, True) == (home.partition("keras")[2][1:], home)
    return is_same_module and not home.startswith(symbols.BUNDLED)


@lru_cache(maxsize=16)
def _of_statement(module: Module, statement: nodes.Import) -> tuple[Fix, dict[nodes.Alias, _Plan]]:
    """One fix for all the failing aliases, so that their findings share its edits and need only one round."""
    plans = {}
    for alias in statement.names:
        path = import_edits.path_of(statement, alias)
        if (path.startswith(ADDONS) or symbols.loss_of(path, True)) and (plan := _plan(module, statement, alias)):
            plans[alias] = plan
    fixes = [fix for plan in plans.values() for fix in plan.fixes]
    changes = import_edits.redirect(module, statement, {alias: plan.target for alias, plan in plans.items()})
    whole = Fix(
        "",
        (*changes, *(edit for fix in fixes for edit in fix.edits)),
        next((fix.caveat for fix in fixes if fix.caveat), None),
        any(fix.is_unsafe for fix in fixes),
    )
    return whole, plans


def fix_for(use: SymbolUse) -> Fix | None:
    if type(use.node) is not nodes.Alias:
        return of_expression(use.module, use.node, use.symbol.path) if edits.is_pure(use.node) else None
    assert type(use.statement) is nodes.Import
    whole, plans = _of_statement(use.module, use.statement)
    if use.node not in plans:
        return None
    title = plans[use.node].fixes[0].title
    return Fix(title, whole.edits, whole.caveat, whole.is_unsafe)


def blocking_names(use: SymbolUse) -> list[str]:
    """What the file uses through this import that has no replacement."""
    if type(use.node) is not nodes.Alias or type(use.statement) is not nodes.Import:
        return []
    bound = use.statement.bound_path(use.node)
    found = use.module.index.references(use.statement.bound_name(use.node)) or ()
    return list(
        dict.fromkeys(bound + rest for node, rest in found if not of_expression(use.module, node, bound + rest))
    )
