"""`K.set_value` is given a weight or a learning rate.

It works only on a `tf.Variable`, and those that Keras 3 makes are of its own class. The fix calls `assign`.

## Example

```python
from tensorflow import keras

optimizer = keras.optimizers.SGD(0.1)
keras.backend.set_value(optimizer.learning_rate, 0.01)
```

## Fixed

```python
from tensorflow import keras

optimizer = keras.optimizers.SGD(0.1)
optimizer.learning_rate.assign(0.01)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Unknown
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import ends_line, has_comment, indentation, source, starts_line
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes


@rule(
    "TFM133",
    "backend-set-value",
    keras=(3,),
    guard=Guard.API,
    raises=[AttributeError],
    errors=[r"(?s)set_value.*'str' object has no attribute 'name'"],
    hints=["'str' object has no attribute 'name'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for name, call in queries.functions(facts, "keras.backend.set_value", "keras.backend.batch_set_value"):
        is_proven = bool(keras_state.owners_of(call.first()))
        written = call.node_of(0, "x")
        is_rate = (
            type(call.first()) is Unknown
            and type(written) is nodes.Attribute
            and written.name in ("lr", "learning_rate")
            and call.module.index.name_of(written.base).endswith("optimizer")
        )
        if is_proven or is_rate:
            yield finding(
                call,
                f"{name} cannot set a variable of Keras 3",
                is_certain=is_proven,
                fix=_each_assigned(call) if "batch" in name else _assigned(call),
                advice="call the variable's assign()",
                rests_on_guess=False,
            )


def _assigned(call: Call) -> Fix | None:
    syntax = call.syntax
    if not syntax or len(syntax.arguments) != 2 or syntax.arguments[0].keyword not in (None, "x"):
        return None
    variable, value = (argument.value for argument in syntax.arguments)
    if not edits.is_atom(variable) or has_comment(call.module, call.node):
        return None
    text = f"{source(call.module, variable)}.assign({source(call.module, value)})"
    return Fix("call assign()", (edits.replace(call.module, syntax, text),))


def _each_assigned(call: Call) -> Fix | None:
    module, syntax = call.module, call.syntax
    if not syntax or not queries.is_whole_statement(call) or not starts_line(module, syntax.start):
        return None
    pairs = syntax.arguments[0].value
    if not ends_line(module, syntax.end) or not (edits.is_atom(pairs) or type(pairs) is nodes.Comprehension):
        return None
    variable, value = edits.fresh_name(module, "variable"), edits.fresh_name(module, "value")
    indent = indentation(module, syntax.start)
    body = indent + ("\t" if "\t" in indent else "    ") + f"{variable}.assign({value})"
    loop = f"for {variable}, {value} in {source(call.module, pairs)}:\n{body}"
    return Fix("call assign() on each", (edits.replace(module, syntax, loop),))
