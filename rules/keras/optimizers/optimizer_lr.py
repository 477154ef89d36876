"""An optimizer's `lr` is read or assigned.

Keras 3 has only `learning_rate`. Reading `lr` raises an error. Assigning it silently makes a new attribute, and
training goes on at the old rate. The fix writes `learning_rate`.

## Example

```python
from tensorflow import keras

optimizer = keras.optimizers.SGD(0.1)
optimizer.lr = 0.01
```

## Fixed

```python
from tensorflow import keras

optimizer = keras.optimizers.SGD(0.1)
optimizer.learning_rate = 0.01
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import AttributeWrite, Fact, Facts
from tfmigrate.analysis.domain.values import Instance, Unknown, constant
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_MISSING = "an optimizer has no lr in Keras 3"


@rule(
    "TFM132",
    "optimizer-lr",
    keras=(3,),
    guard=Guard.API,
    raises=[AttributeError],
    errors=["object has no attribute 'lr'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    written = set()
    for write in facts.of(AttributeWrite):
        if write.name == "lr" and queries.is_keras3(write.base, "optimizer") and type(write.node) is nodes.Attribute:
            if type(write.base) is Instance and not write.base.cls:
                written.add(write.node)
                message = "assigning lr does not change the learning rate in Keras 3"
                yield finding(write, message, is_silent=True, fix=_renamed(write, write.node))
    for read, node, owner in queries.reads(facts, "lr"):
        if owner.role == "optimizer" and node not in written:
            yield finding(read, _MISSING, fix=_renamed(read, node))
    # Only a Keras optimizer's `lr` is handed to these, whatever is known of its owner.
    for _, call in queries.functions(facts, "keras.backend.get_value", "keras.backend.set_value", "keras.backend.eval"):
        given = call.syntax.arguments[0].value if call.syntax and call.syntax.arguments else None
        if type(given) is nodes.Attribute and given.name == "lr" and type(call.first()) is Unknown:
            if type(given.base) is nodes.Attribute and given.base.name == "optimizer":
                yield finding(call, _MISSING, at=given, is_certain=False, fix=_renamed(call, given))
    for call in facts.calls_to("builtins.hasattr", "builtins.getattr", "builtins.setattr"):
        name = call.argument(1)
        if name and name.node and constant(name.value) == "lr" and queries.is_keras3(call.first(), "optimizer"):
            index = call.module.index
            named = (*index.words(call.statement), *index.strings(call.statement).values())
            if type(name.node.value) is nodes.Literal and "learning_rate" not in named:
                fix = Fix("write learning_rate", (edits.respell(call.module, name.node.value, "lr", "learning_rate"),))
                yield finding(call, _MISSING, is_silent=True, is_certain=False, rests_on_guess=False, fix=fix)


def _renamed(fact: Fact, node: nodes.Attribute) -> Fix:
    return Fix("write learning_rate", (edits.replace(fact.module, queries.name_in(node), "learning_rate"),))
