"""`reset_states` is called on a metric or a model, or defined by a metric.

Keras 3 has it only on recurrent layers, where it takes no states. On a metric it is `reset_state`, and a metric's own
`reset_states` is silently never called. For a model, the fix imports a function that resets each stateful layer.

## Example

```python
from tensorflow import keras

mean = keras.metrics.Mean()
mean.reset_states()
```

## Fixed

```python
from tensorflow import keras

mean = keras.metrics.Mean()
mean.reset_state()
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.fixes.text import next_token
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule


@rule(
    "TFM142",
    "reset-states",
    keras=(3,),
    guard=Guard.API,
    raises=[AttributeError, TypeError],
    errors=["has no attribute 'reset_states'", r"reset_states\(\) (got an unexpected keyword|takes 1 positional)"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for read, node, owner in queries.reads(facts, "reset_states"):
        module = read.module
        if owner.role == "metric":
            fix = Fix("call reset_state()", (edits.replace(module, queries.name_in(node), "reset_state"),))
            yield finding(read, "a metric has no reset_states in Keras 3", fix=fix, advice=fix.title)
        elif owner.role == "layer" and (call := module.index.call_of(node)) and call.arguments and not owner.cls:
            changes = edits.as_function(module, node, edits.support("reset_states_to"))
            fix = Fix("assign the states", changes, needs=ANY_VALUE)
            yield finding(
                read, "reset_states takes no states in Keras 3", fix=fix if changes else None, advice=fix.title
            )
        elif owner.role == "model":
            title = "reset each stateful layer"
            changes = edits.as_function(module, node, edits.support("reset_states")) if node.is_called else ()
            whole = Fix(title, changes) if changes else None
            yield finding(read, "a model has no reset_states in Keras 3", fix=whole, advice=title)
    for definition in queries.subclasses(facts, "metric"):
        cls = definition.cls
        method = queries.method_of(cls, "reset_states")
        if method and method.owner is cls and not queries.method_of(cls, "reset_state"):
            name = next_token(cls.module, "reset_states", method.node.keyword)
            fix = Fix("name it reset_state", (edits.replace(cls.module, name, "reset_state"),))
            yield finding(definition, "Keras 3 never calls reset_states", at=name, is_silent=True, fix=fix)
