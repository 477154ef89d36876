"""An optimizer of the project's own is written against the base class of Keras 2.11 to 2.15.

Keras 3's takes the learning rate in its constructor, passes it to `update_step`, and has no `_build_learning_rate` or
`_index_dict`. The fix derives the class from a base that has the old interface on both versions.

## Example

```python
from tensorflow import keras


class Sign(keras.optimizers.Optimizer):
    def __init__(self, learning_rate=0.01):
        super().__init__(name="sign")
        self._learning_rate = self._build_learning_rate(learning_rate)
```

## Fixed

```python
from tensorflow import keras

from op_layers import Keras2Optimizer


class Sign(Keras2Optimizer):
    def __init__(self, learning_rate=0.01):
        super().__init__(name="sign")
        self._learning_rate = self._build_learning_rate(learning_rate)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.naming import RESTORED_OPTIMIZERS
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

_OF_LEGACY = frozenset({"_set_hyper", "add_slot"})


@rule(
    "TFM137",
    "optimizer-subclass",
    keras=(3,),
    guard=Guard.API,
    raises=[TypeError, AttributeError],
    errors=[
        r"Optimizer.__init__\(\) missing 1 required positional argument: 'learning_rate'",
        "has no attribute '(_build_learning_rate|_index_dict|_set_hyper)'",
        r"update_step\(\) takes 3 positional arguments but 4 were given",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for definition in queries.subclasses(facts, "optimizer"):
        cls, module = definition.cls, definition.module
        bases = [it.value for it in cls.node.bases if not it.keyword]
        base = next((node for node, it in zip(bases, cls.bases, strict=True) if it is cls.library), None)
        name = cls.library.name if cls.library else ""
        if base is None or not name.startswith("keras.") or "legacy" in name or name.startswith(RESTORED_OPTIMIZERS):
            continue
        words, step = module.index.words(cls.node), queries.method_of(cls, "update_step")
        last = name.rpartition(".")[2]
        if words & _OF_LEGACY or "_resource_apply_dense" in cls.scope.store:  # as up to Keras 2.10
            successor = f"{edits.support('legacy_optimizers')}.{last}"
        elif words & {"_build_learning_rate", "_index_dict"} or (step and len(step.node.parameters) == 3):
            successor = edits.support("Keras2Optimizer") if last == "Optimizer" else ""
        else:
            continue
        yield finding(
            definition,
            f"{cls.node.name} is written against an optimizer interface that Keras 3 does not have",
            at=base,
            fix=Fix("derive it from a base with that interface", (edits.replace(module, base, successor),))
            if successor
            else None,
            advice="pass learning_rate to super().__init__, and take it as the third argument of update_step()",
        )
