"""Move one file from Keras 3 to the tf_keras package."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from functools import cache

from tfmigrate.analysis.domain import symbols
from tfmigrate.analysis.domain.naming import SUPPORT_MAKER
from tfmigrate.analysis.domain.state import Module
from tfmigrate.fixes import edits, import_edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.knowledge import tables
from tfmigrate.syntax import nodes

VARIABLE = "TF_USE_LEGACY_KERAS"
CAVEAT = (
    "add tf_keras to the requirements, in the minor version of TensorFlow (tf_keras~=2.22.0 for 2.22);"
    " the code then needs TensorFlow 2.16 or later"
)
_ROOT = re.compile(
    r"(?:(?P<v1>tensorflow\.compat\.v1\.keras|keras\.api\._v1\.keras)|(?P<bundled>tensorflow\.python\.keras)"
    r"|(?:tensorflow(?:\.compat\.v2)?(?:\.keras|(?=\.(?:losses|metrics|optimizers|initializers)\b)))"
    r"|keras(?:\.api\._v2\.keras|\._tf_keras\.keras|\.api)?)(?=\.|$)"
)


def is_on_tf_keras(module: Module) -> bool:
    """Whether the only Keras that the file uses is tf_keras."""
    return module.is_on_tf_keras and not any(moved_path(it, module.on_keras2) for it in _paths(module))


def _paths(module: Module) -> set[str]:
    return {path for it in module.tree.body if not _is_support(it) for path in module.index.paths(it)}


def _is_support(node: nodes.Node) -> bool:
    return type(node) is nodes.Function and node.name.startswith(SUPPORT_MAKER)


@cache
def moved_path(path: str, has_variable: bool) -> str | None:
    """The path in tf_keras of one that leads to Keras 3."""
    found = _ROOT.match(path)
    if not found or (has_variable and path.startswith("tensorflow") and not found["bundled"]):
        return None
    name = path[found.end() + 1 :]
    if found["bundled"] and not symbols.loss_of(path, True):
        return None  # a utility that works with any Keras
    if found["v1"]:
        return f"tf_keras.api._v1.keras.{name}".rstrip(".")
    if found["bundled"] or symbols.is_private(name):
        successor = (loss := symbols.loss_of(path, True)) and loss.successor
        if successor and not symbols.is_namespace(successor):
            return moved_path(successor, False)
        name = f"src.{name}" * bool(name)
    return f"tf_keras.{name}".rstrip(".")


def move(module: Module, has_variable: bool) -> list[Edit]:
    """With the variable set, `tf.keras` is tf_keras already."""
    index = module.index
    inline = [it for it in module.tree.body if _is_support(it)]
    statements = [it for it in index.of(nodes.Import) if not any(cell.start <= it.start < cell.end for cell in inline)]
    # A name that may be tf_keras already is the file's own choice between the two.
    chosen = {name for name, paths in index.imported.items() if any(it.startswith("tf_keras") for it in paths)} - {"*"}
    changes: list[Edit] = []
    for statement in statements:
        targets: dict[nodes.Alias, str | None] = {}
        for alias in statement.names:
            name, bound = statement.bound_name(alias), statement.bound_path(alias).removesuffix(".*")
            if target := name not in chosen and moved_path(bound, has_variable):
                targets[alias] = target
            elif bound in ("tensorflow", "tensorflow.compat", "tensorflow.compat.v1", "tensorflow.compat.v2"):
                found = index.references(name) or [(it, "") for it in index.uses(name)]
                uses = [it for it, _ in found if not any(cell.start <= it.start < cell.end for cell in inline)]
                own = [edit for it in uses for edit in _through_tensorflow(module, it, bound, has_variable)]
                changes += own
                if own and len(own) == len(uses) and statement in module.tree.body and not _is_exported(module):
                    targets[alias] = None
                elif (
                    alias.name != bound and not statement.module and not has_variable and moved_path(alias.name, False)
                ):
                    targets[alias] = bound
        changes += import_edits.redirect(module, statement, targets) if targets else ()
    return list(dict.fromkeys(changes))


def _is_exported(module: Module) -> bool:
    return module.path.endswith(("__init__.py", ".ipynb"))


def _through_tensorflow(module: Module, node: nodes.Node, bound: str, has_variable: bool) -> Iterator[Edit]:
    """`tf.keras` or `tf.optimizers` at the start of a dotted expression."""
    if type(node) is nodes.Name and type(outer := module.index.parent(node)) is nodes.Attribute:
        node = outer
    starts = [it for it in nodes.walk(node) if type(it) is nodes.Attribute]
    for start in sorted(starts, key=lambda it: it.end):
        if target := moved_path(f"{bound}.{nodes.dotted(start).partition('.')[2]}", has_variable):
            yield edits.replace(module, start, _own_name(module, start) + target.removeprefix("tf_keras"))
            return


def _own_name(module: Module, use: nodes.Node) -> str:
    """The name that will stand for tf_keras: the file's name for Keras, if it has one."""
    for statement in module.index.of(nodes.Import):
        if statement.end <= use.start and module.index.parent(statement) is module.tree:
            for alias in statement.names:
                name = statement.bound_name(alias)
                if moved_path(statement.bound_path(alias), False) == "tf_keras" and module.index.is_only_imported(name):
                    return name
    return edits.imported("tf_keras")


def set_variable(module: Module) -> list[Edit]:
    """Ahead of all that may import TensorFlow."""
    for statement in module.tree.body:
        imports = module.index.of(nodes.Import, statement)
        roots = {(it.module or alias.name).partition(".")[0] for it in imports for alias in it.names}
        if not roots <= sys.stdlib_module_names:
            return [edits.insert_before(module, statement, f'{edits.imported("os")}.environ["{VARIABLE}"] = "1"')]
    return []


def is_held_back(path: str) -> bool:
    """Whether an imported path is Keras's, or that of a library which needs Keras 2."""
    root = path.partition(".")[0]
    return root in ("keras", "tf_keras", "tensorflow") or root in tables.legacy_libraries()
