"""A recurrent cell's `get_initial_state` needs `inputs` or `dtype`.

Keras 3 passes only `batch_size`, and needs a list of states. The fix adds a decorator that calls the method as Keras 2
did. A call that passes `dtype` to a cell of any kind goes through a function that leaves it out where it must.

## Example

```python
import tensorflow as tf


class Cell(tf.keras.layers.Layer):
    state_size = 2

    def get_initial_state(self, inputs=None, batch_size=None, dtype=None):
        return tf.ones((batch_size, 2), dtype)
```

## Fixed

```python
import tensorflow as tf

from op_layers import taking_dtype


class Cell(tf.keras.layers.Layer):
    state_size = 2

    @taking_dtype
    def get_initial_state(self, inputs=None, batch_size=None, dtype=None):
        return tf.ones((batch_size, 2), dtype)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Fact, Facts
from tfmigrate.analysis.domain.values import Class, Partial
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_PIECE = "taking_dtype"


@rule(
    "TFM168",
    "cell-initial-state",
    keras=(3,),
    guard=Guard.API,
    errors=[
        r"(?s)RNN.*Cannot convert the argument `type_value`: None",
        r"get_initial_state\(\) (missing \d required|got an unexpected keyword argument 'dtype')",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for definition in queries.subclasses(facts, "layer"):
        method = queries.method_of(definition.cls, "get_initial_state")
        if not method or method.owner is not definition.cls or queries.is_decorated(method, _PIECE):
            continue
        index, parameters = method.module.index, method.node.parameters[1:]
        if [it.name for it in parameters] == ["inputs", "batch_size", "dtype"] and _is_cell(definition.cls):
            is_tested = any(nodes.dotted(it.operands[0]) == "dtype" for it in index.of(nodes.Chain, method.node))
            if (index.uses("dtype", method.node) and not is_tested) or not parameters[0].default:
                yield finding(
                    queries.at_definition(definition, method),
                    "Keras 3 passes get_initial_state() only batch_size",
                    may_work=bool(parameters[0].default),
                    fix=Fix(
                        "call it as Keras 2 did", (edits.decorate(method.module, method.node, _PIECE),), needs=ANY_VALUE
                    ),
                )
    yield from _calls_of_unknown_cells(facts)


def _calls_of_unknown_cells(facts: Facts) -> Iterator[Finding]:
    """Those of cells that are known are TFM154's."""
    module, top = facts.root, facts.top
    if not {"keras", "get_initial_state"} <= module.index.words():
        return
    known = {it.node for it in facts.of(Call) if it.method == "get_initial_state" or type(it.callee) is Partial}
    for call in module.index.calls("get_initial_state"):
        changes = edits.as_function(module, call.function, edits.support("get_initial_state"))
        if top and changes and call not in known and any(it.keyword == "dtype" for it in call.arguments):
            yield finding(
                Fact(top, top.context, module.index.statement_around(call), None, call),
                "the get_initial_state() of Keras 3's cells takes only batch_size",
                is_certain=False,
                fix=Fix("pass what each cell takes", changes, needs=ANY_VALUE),
            )


def _is_cell(cls: Class) -> bool:
    return any("state_size" in (*it.scope.store, *it.module.index.words(it.node)) for it in cls.lineage)
