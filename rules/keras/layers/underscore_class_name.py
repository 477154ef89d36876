"""A layer or model takes its name from a class name that starts with an underscore.

Keras names an object after its class, and uses the name as a TensorFlow scope. Keras 2 put `private` in front of a
leading underscore; Keras 3 does not, and the scope is invalid wherever it is the outermost one in a graph.

The fix drops the underscores from the class's name, and keeps the old name as an alias. It is unsafe, since layers get
other default names and saved models another class name.

## Example

```python
from tensorflow import keras


class _Net(keras.Model):
    def call(self, x):
        return x


_Net().predict(keras.backend.ones((1, 2)))
```

## Fixed

```python
from tensorflow import keras


class Net(keras.Model):
    def call(self, x):
        return x


_Net = Net


_Net().predict(keras.backend.ones((1, 2)))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Class, Instance
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import indentation, line_end
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes


@rule(
    "TFM165",
    "underscore-class-name",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=["is not a valid root scope name"],
)
def check(facts: Facts) -> Iterator[Finding]:
    traced = [
        (layer, call) for layer, call in queries.layer_calls(facts) if _is_private(layer) and call.context.is_graph
    ]
    for call in queries.methods(facts, *keras_state.STEPS, on=("model",)):
        if type(call.receiver) is Instance and _is_private(call.receiver):
            traced.append((call.receiver, call))
    for layer, call in traced:
        cls = layer.cls
        if cls and not _is_named(facts, layer):
            yield finding(
                replace(call, frame=replace(call.frame, module=cls.module), statement=cls.node),
                f"Keras 3 names this {layer.role} after {cls.node.name}, which is no valid scope name in a graph",
                at=_name_of(cls),
                evidence=[call.frame.trail(call.node, "it runs in a graph there"), call.context],
                fix=_fix(cls),
            )


def _is_private(layer: Instance) -> bool:
    return layer.cls is not None and layer.cls.node.name.startswith("_")


def _is_named(facts: Facts, layer: Instance) -> bool:
    return any(call.argument(None, "name") for call in facts.calls_on(layer, "__init__"))


def _name_of(cls: Class) -> nodes.Node:
    return nodes.Node(cls.node.name_start, cls.node.name_start + len(cls.node.name))


def _fix(cls: Class) -> Fix:
    module, node = cls.module, cls.node
    name = edits.fresh_name(module, node.name.lstrip("_"))
    indent = indentation(module, node.start)
    gap = "\n\n" if indent else "\n\n\n"
    alias = edits.insert(module, line_end(module, node.end), f"{gap}{indent}{node.name} = {name}")
    caveat = "default layer names change, and so does the class name in saved models"
    return Fix(f"name the class {name}", (edits.replace(module, _name_of(cls), name), alias), caveat, is_unsafe=True)
