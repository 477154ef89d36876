"""An optimizer from `keras.optimizers.legacy` is created.

Keras 3 keeps some of these names, but creating one raises an error. The fix uses the current optimizer of the same
name. It is unsafe: the optimizer's state in old checkpoints cannot be restored, and `RMSprop`, `Adagrad` and `Nadam`
apply `epsilon` a little differently. A subclass of a legacy optimizer has to be ported by hand.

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

from collections.abc import Iterator

from tfmigrate.analysis.domain import symbols
from tfmigrate.analysis.domain.facts import Facts, SymbolUse
from tfmigrate.fixes import import_edits
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import relocation

_LEGACY = "keras.optimizers.legacy."
_CAVEAT = "optimizer state in old checkpoints does not load, and some optimizers apply epsilon a little differently"
_PORT = "subclass keras.optimizers.Optimizer, with build() and update_step()"


@rule(
    "TFM131",
    "legacy-optimizer",
    keras=(3,),
    guard=Guard.API,
    raises=[ImportError, AttributeError],
    errors=["`keras.optimizers.legacy` is not supported in Keras 3"],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    # The edits are made where the class is named, which may be another file than where it is called.
    fix = Fix("use the current optimizer", (), _CAVEAT, is_unsafe=True)
    for name, call in queries.functions(facts, _LEGACY):
        message = f"{name} cannot be created in Keras 3"
        if call.method:
            yield finding(call, message, advice=_PORT)
        else:
            yield finding(call, message, fix=fix, advice=fix.title, link="legacy")
    for use in facts.of(SymbolUse):
        if use.symbol.name.startswith(_LEGACY):
            if symbols.loss_of(use.symbol.path):
                yield finding(use, f"{use.symbol.name} is not in Keras 3", fix=fix, advice=fix.title, link="legacy")
            if not _is_base_class(facts, use):
                yield Companion("legacy", _current(use))


def _is_base_class(facts: Facts, use: SymbolUse) -> bool:
    return use.symbol.name.endswith("Optimizer") or any(
        definition.cls.library == use.symbol for definition in queries.subclasses(facts, "optimizer")
    )


def _current(use: SymbolUse) -> tuple[Edit, ...]:
    statement, path = use.statement, use.symbol.path
    if type(statement) is not nodes.Import:
        return relocation.respell(use.module, use.node, path, _without_legacy(path)).edits
    paths = {alias: import_edits.path_of(statement, alias) for alias in statement.names}
    targets = {alias: _without_legacy(it) for alias, it in paths.items() if not it.endswith("Optimizer")}
    return tuple(import_edits.redirect(use.module, statement, targets))


def _without_legacy(path: str) -> str:
    loss = symbols.loss_of(path, True)
    return (loss.successor if loss and loss.successor else path).replace(".legacy.", ".")
