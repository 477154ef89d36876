"""An optimizer from `keras.optimizers.legacy` is created.

Keras 3 keeps some of these names, but creating one raises an error. For a plain `Adam`, `Adadelta`, `Adamax` or
`SGD`, the fix uses the current optimizer of the same name. Otherwise it imports ports of the legacy classes. They have
the old formulas of `RMSprop`, `Adagrad` and `Nadam`, take `decay` and new variables at any time, and serve as bases for
optimizers with `_set_hyper` and slots. It is unsafe, since an optimizer's state in old checkpoints cannot be restored.

## Example

```python
from tensorflow import keras

optimizer = keras.optimizers.legacy.Adam(0.01)
```

## Fixed

```python
from tensorflow import keras

optimizer = keras.optimizers.Adam(0.01)
```
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tfmigrate.analysis.domain import symbols
from tfmigrate.analysis.domain.facts import AttributeWrite, Call, Facts, SymbolUse, once
from tfmigrate.analysis.domain.values import UNKNOWN, Class, Tensor, Value, constant, is_none, leaves
from tfmigrate.fixes import edits, import_edits
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import relocation

_LEGACY = "keras.optimizers.legacy"
_SAME_FORMULA = ("SGD", "Adam", "Adadelta", "Adamax", "Ftrl")
_CAVEAT = "an optimizer's state in old checkpoints does not load"


@rule(
    "TFM131",
    "legacy-optimizer",
    keras=(3,),
    guard=Guard.API,
    raises=[ImportError, AttributeError],
    errors=[
        "`keras.optimizers.legacy` is not supported in Keras 3",
        r"cannot import name '\w+' from '[\w.]*optimizers\.legacy'",
        r"module '[\w.]*optimizers\.legacy' has no attribute",
    ],
    hints=["Unknown variable: .* This optimizer can only be called for the variables"],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    # The edits are made where the class is named, which may be another file than where it is called.
    fix = Fix("use an optimizer that Keras 3 can create", (), _CAVEAT, is_unsafe=True)
    for name, call in queries.functions(facts, f"{_LEGACY}."):
        yield finding(call, f"{name} cannot be created in Keras 3", fix=fix, advice=fix.title, link="legacy")
    for use in facts.of(SymbolUse):
        name, is_import = use.symbol.name, type(use.node) is nodes.Alias
        if name.startswith(f"{_LEGACY}.") or (name == _LEGACY and _is_a_value(use)):
            if name == _LEGACY or symbols.loss_of(use.symbol.path):
                message = (
                    f"{name} is not in Keras 3"
                    if name != _LEGACY
                    else f"Keras 3 cannot create the optimizers of {name}"
                )
                yield finding(use, message, is_certain=name != _LEGACY, rests_on_guess=False, fix=fix, link="legacy")
            ported = _imported_ports(use) if is_import else (edits.replace(use.module, use.node, _port_of(name)),)
            if is_import or not _is_imported(use):
                changes = _current(use) if _is_plain(facts, use) else ported
                yield Companion("legacy", changes, "its name has other uses", is_optional=True)


def _is_a_value(use: SymbolUse) -> bool:
    return type(use.node) is not nodes.Alias and type(use.module.index.parent(use.node)) is not nodes.Attribute


def _is_imported(use: SymbolUse) -> bool:
    """Whether the class has an import of its own, whose fix covers its uses."""
    root = nodes.dotted(use.node).partition(".")[0]
    return any(".legacy." in path for path in use.module.index.imported.get(root, ()))


def _port_of(name: str) -> str:
    return edits.support("legacy_optimizers") + name.removeprefix(_LEGACY)


def _is_plain(facts: Facts, use: SymbolUse) -> bool:
    """Whether the file only creates optimizers that the current ones of the same name equal."""
    statement = use.statement
    paths = (
        [import_edits.path_of(statement, it) for it in statement.names]
        if type(statement) is nodes.Import
        else [use.symbol.path]
    )
    names = [f"{_LEGACY}.{path.rpartition('.')[2]}" for path in paths if ".legacy." in path or len(paths) == 1]
    return all(_is_plain_class(facts, name) for name in names)


@once
def _is_plain_class(facts: Facts, name: str) -> bool:
    calls = [call for _, call in queries.functions(facts, name)]
    return name.endswith(_SAME_FORMULA) and bool(calls) and all(_is_plain_call(facts, it) for it in calls)


def _is_plain_call(facts: Facts, call: Call) -> bool:
    decay = call.value(None, "decay")
    if call.method or call.is_open or call.is_indirect or (decay and constant(decay) != 0):
        return False
    if any(type(it) is Tensor or is_none(it) for it in call.values):
        return False
    if call.result in _given_to_classes(facts):
        return False  # a wrapper of the project's may need the legacy interface
    # Most legacy ones moved only the rows of an embedding that were in the batch.
    is_lazy = not call.name.endswith(("Adam", "SGD")) or call.name.endswith("SGD") and call.argument(1, "momentum")
    if is_lazy and any(facts.calls_to("keras.layers.Embedding")):
        return False
    # A current optimizer takes only the variables of its first step.
    steps = [
        *_compilations_by_optimizer(facts)[call.result],
        *facts.calls_on(call.result, "apply_gradients", "minimize"),
    ]
    is_unfrozen = facts.where(AttributeWrite, "name", "trainable")
    return len({it.node for it in steps}) <= 1 and not is_unfrozen


@once
def _given_to_classes(facts: Facts) -> set[Value]:
    return {value for it in facts.of(Call) if type(it.callee) is Class for value in it.values}


@once
def _compilations_by_optimizer(facts: Facts) -> defaultdict[Value, list[Call]]:
    found = defaultdict(list)
    for call in facts.method_calls("compile"):
        for optimizer in leaves(call.value(0, "optimizer") or UNKNOWN):
            found[optimizer].append(call)
    return found


def _imported_ports(use: SymbolUse) -> tuple[Edit, ...] | None:
    module, statement = use.module, use.statement
    assert type(statement) is nodes.Import
    legacy = [it for it in statement.names if ".legacy." in import_edits.path_of(statement, it)]
    changes = import_edits.redirect(module, statement, dict.fromkeys(legacy))
    for alias in legacy:
        found = module.index.references(statement.bound_name(alias))
        if found is None:
            return None
        changes += [edits.replace(module, node, _port_of(f"{_LEGACY}.{alias.name}{rest}")) for node, rest in found]
    return tuple(changes)


def _current(use: SymbolUse) -> tuple[Edit, ...]:
    statement, path = use.statement, use.symbol.path
    if type(statement) is not nodes.Import:
        return relocation.respell(use.module, use.node, path, _without_legacy(path)).edits
    targets = {alias: _without_legacy(import_edits.path_of(statement, alias)) for alias in statement.names}
    return tuple(import_edits.redirect(use.module, statement, targets))


def _without_legacy(path: str) -> str:
    loss = symbols.loss_of(path, True)
    return (loss.successor if loss and loss.successor else path).replace(".legacy.", ".")
