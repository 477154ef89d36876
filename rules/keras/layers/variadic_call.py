"""A layer that has to be built takes its input in `*args`.

Keras 3 finds the shape for `build` by the parameters of `call`, and finds none there. The fix names the input.

## Example

```python
from tensorflow import keras


class Logged(keras.layers.Dense):
    def call(self, *args, **kwargs):
        return super().call(*args, **kwargs)
```

## Fixed

```python
from tensorflow import keras


class Logged(keras.layers.Dense):
    def call(self, inputs, *args, **kwargs):
        return super().call(inputs, *args, **kwargs)
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Class, Function
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import previous_token
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_HAVE_WEIGHTS = re.compile(r"\.(Dense|\w*Conv\w+|(Batch|Layer|Group)Normalization|PReLU|LSTM|GRU|SimpleRNN)$")


@rule("TFM167", "variadic-call", keras=(3,), guard=Guard.API)
def check(facts: Facts) -> Iterator[Finding]:
    for definition in queries.subclasses(facts, "layer"):
        cls = definition.cls
        method = queries.method_of(cls, "call")
        first = method.node.parameters[1:2] if method and method.owner is cls else ()
        if method and first and first[0].kind == "*" and _needs_shape(cls):
            yield finding(
                definition,
                "Keras 3 passes build() no shape when call() takes its input in *args",
                at=first[0],
                fix=_fix(method, first[0]),
                advice="give the input a parameter of its own",
            )


def _needs_shape(cls: Class) -> bool:
    if build := queries.method_of(cls, "build"):
        names = [parameter.name for parameter in build.node.parameters[1:]]
        index = build.module.index
        uses = index.uses(names[0], build.node) if len(names) == 1 else []
        return any(type(index.parent(use)) is nodes.Attribute or index.subscript_of(use) for use in uses)
    return bool(cls.library and _HAVE_WEIGHTS.search(cls.library.name))


def _fix(method: Function, variadic: nodes.Parameter) -> Fix | None:
    """Possible where the arguments are only handed on."""
    body = [node for statement in method.node.body for node in nodes.walk(statement)]
    names = [node for node in body if type(node) is nodes.Name]
    spread = [
        it for it in body if type(it) is nodes.Argument and (it.star, nodes.dotted(it.value)) == ("*", variadic.name)
    ]
    if sum(it.id == variadic.name for it in names) != len(spread) or any(it.id == "inputs" for it in names):
        return None
    starts = (previous_token(method.module, "*", variadic.start).start, *(it.start for it in spread))
    return Fix("name the input", tuple(edits.insert(method.module, start, "inputs, ") for start in starts))
