"""A layer without a `call` method is called.

In Keras 2 such a layer returned its input. Keras 3 raises an error. The fix adds that `call`, or uses
`keras.layers.Identity` in place of a bare `Layer`.

## Example

```python
from tensorflow import keras

y = keras.layers.Layer(name="features")(keras.Input((2,)))
```

## Fixed

```python
from tensorflow import keras

y = keras.layers.Identity(name="features")(keras.Input((2,)))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Class, Symbol
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.fixes.text import indentation, line_end, starts_line
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_MESSAGE = "a layer without call() no longer returns its input in Keras 3"


@rule(
    "TFM166",
    "missing-call",
    keras=(3,),
    guard=Guard.API,
    raises=[NotImplementedError],
    errors=["does not have a `call` method implemented"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for layer, call in queries.layer_calls(facts):
        cls, made = layer.cls, layer.created
        if queries.library_of(layer) not in ("keras.layers.Layer", "keras.Layer") or made is None:
            continue
        evidence = [call.frame.trail(call.node, "it is called there")]
        if cls is None and made.syntax:
            change = edits.replace(made.module, made.syntax.function, f"{edits.KERAS}.layers.Identity")
            fix = None if made.is_indirect else Fix("use Identity", (change,), needs=ANY_VALUE)
            yield finding(made, _MESSAGE, evidence=evidence, fix=fix, advice="use keras.layers.Identity")
        elif cls and _lacks_call(cls) and "call" not in layer.store:
            yield finding(
                replace(call, frame=replace(call.frame, module=cls.module), statement=cls.node),
                _MESSAGE,
                at=nodes.Node(cls.node.name_start, cls.node.name_start + len(cls.node.name)),
                evidence=evidence,
                fix=_with_call(cls),
                advice="add a call() that returns its input",
            )


def _lacks_call(cls: Class) -> bool:
    return all(
        "call" not in it.scope.store
        and "__call__" not in it.scope.store
        and all(
            any("register" in word for word in it.module.index.words(decorator)) for decorator in it.node.decorators
        )
        and all(type(base) is Class or (type(base) is Symbol and base == cls.library) for base in it.bases)
        for it in cls.lineage
    )


def _with_call(cls: Class) -> Fix | None:
    module, first = cls.module, cls.node.body[0]
    if not starts_line(module, first.start):
        return None
    indent = indentation(module, first.start)
    step = indent[len(indentation(module, cls.node.start)) :]
    text = f"def call(self, inputs):\n{indent}{step}return inputs"
    if type(first) is nodes.Simple and first.keyword == "pass" and len(cls.node.body) == 1:
        return Fix("add call()", (edits.replace(cls.module, first, text),), needs=ANY_VALUE)
    return Fix(
        "add call()",
        (edits.insert(cls.module, line_end(module, cls.node.end), f"\n\n{indent}{text}"),),
        needs=ANY_VALUE,
    )
