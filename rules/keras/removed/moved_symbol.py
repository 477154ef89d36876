"""A Keras symbol is named by a path that Keras 3 does not have.

Keras 3 dropped the `experimental` namespaces and the private modules of Keras 2 (`keras.engine`, `keras.layers.core`,
`np_utils`, much of `keras.src`). Most of `keras.backend` and `keras.preprocessing` is left only under `tf.keras`, and
the long names of loss functions only under `keras`. `tensorflow.compat.v1.keras` cannot be imported from, and the
layers and models of `tensorflow.python.keras`, a stale copy, neither train nor mix with the real ones.

The fix names the same object by a path that both versions have. A private utility with no public name, such as
`conv_utils`, is taken from the copy inside TensorFlow; that fix is unsafe.

## Example

```python
from keras import backend as K
from keras.layers.core import Dense

total = K.sum(Dense(2).weights)
```

## Fixed

```python
from tensorflow.keras import backend as K
from keras.layers import Dense

total = K.sum(Dense(2).weights)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import symbols
from tfmigrate.analysis.domain.facts import Facts, SymbolUse
from tfmigrate.analysis.domain.naming import display_name
from tfmigrate.fixes import import_edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import relocation

# Under `tf.keras` these have all the names that they have under `keras`, so the import can change instead of each use.
_RICHER_IN_TF = ("keras.backend", "keras.preprocessing.image", "keras.preprocessing.sequence")


@rule(
    "TFM110",
    "moved-symbol",
    keras=(3,),
    guard=Guard.API,
    raises=[ModuleNotFoundError, AttributeError],
    errors=[
        lambda error: any(map(relocation.successor_of, relocation.paths_lost_in(error))),
        r"has no attribute 'DistributedDatasetInterface'",
        r"No module named 'tensorflow\.compat\.v\d\.keras'",
        "'KerasHistory' object has no attribute 'layer'",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for use, loss in relocation.losses(facts):
        if not relocation.successor_of(use.symbol.path) or loss.name.startswith("optimizers.legacy."):
            continue
        name = display_name(use.symbol)
        is_bundled = use.symbol.path.startswith(symbols.BUNDLED)
        lacking = ", ".join(relocation.blocking_names(use)[:3]) if not (fix := _fix(facts, use)) else ""
        yield finding(
            use,
            f"{name} is a stale copy, which does not work with Keras 3" if is_bundled else f"{name} is not in Keras 3",
            fix=fix,
            advice=f"Keras 3 has nothing for {lacking}: copy what you need from the tf_keras package"
            if lacking
            else f"use {loss.successor}",
        )


def _fix(facts: Facts, use: SymbolUse) -> Fix | None:
    root, path = import_edits.root_of(use.node, use.symbol.path)
    if type(root) is nodes.Name and path in _RICHER_IN_TF and symbols.is_present(f"tensorflow.{use.symbol.path}"):
        changes = [
            edit
            for other in facts.of(SymbolUse)
            if other.symbol.path == path and type(other.node) is nodes.Alias and type(other.statement) is nodes.Import
            if other.statement.bound_name(other.node) == root.id
            for edit in import_edits.redirect(use.module, other.statement, {other.node: f"tensorflow.{path}"})
        ]
        if changes:
            return Fix(f"import tensorflow.{path}, which still has it", tuple(dict.fromkeys(changes)))
    return relocation.fix_for(use)
