"""`add_weight` is given its name by position.

In Keras 2 the name came first; in Keras 3 the shape does. The fix adds the keywords that Keras 2 implied. It also
covers `add_variable`, which was another name for the same method.

## Example

```python
from tensorflow import keras


class Scale(keras.layers.Layer):
    def build(self, input_shape):
        self.gain = self.add_weight("gain", (1,))
```

## Fixed

```python
from tensorflow import keras


class Scale(keras.layers.Layer):
    def build(self, input_shape):
        self.gain = self.add_weight(name="gain", shape=(1,))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import strings
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Items, StaticShape, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import signatures


@rule(
    "TFM161",
    "positional-weight-name",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError, TypeError],
    errors=["`name` must be passed as a keyword argument", "got multiple values for argument 'shape'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in queries.methods(facts, "add_weight", "add_variable", on=(*queries.LAYERS, "metric")):
        if not _starts_with_name(call):
            continue
        owner = "metrics.Metric" if queries.is_keras3(call.receiver, "metric") else "layers.Layer"
        moved = signatures.moved_parameters(f"{owner}.add_weight")
        changes = signatures.by_keyword(call, *moved) if moved else None
        function = call.syntax.function if call.syntax else None
        if changes and call.method == "add_variable" and type(function) is nodes.Attribute:
            changes = (edits.replace(call.module, queries.name_in(function), "add_weight"), *changes)
        yield finding(
            call,
            f"{call.method} takes the shape first in Keras 3, not the name",
            fix=Fix("pass the arguments by keyword", changes) if changes else None,
            advice="pass the arguments by keyword",
        )


def _starts_with_name(call: Call) -> bool:
    first, second = call.value(0), call.value(1)
    if first is None or call.argument(None, "name"):
        return False
    return (
        any(map(strings.is_text, options(first)))
        or call.argument(None, "shape") is not None
        or type(second) in (Items, StaticShape)
    )
