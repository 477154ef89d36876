"""`build` is called on a subclassed model that has none, and its weights are then used.

Keras 2 ran the model on placeholders to create its weights. Keras 3 only marks it as built, so it silently has none.
The fix calls the model on an `Input` of that shape.

## Example

```python
from tensorflow import keras


class Net(keras.Model):
    def call(self, x):
        return x


net = Net()
net.build((None, 2))
net.summary()
```

## Fixed

```python
from tensorflow import keras


class Net(keras.Model):
    def call(self, x):
        return x


net = Net()
net(keras.Input(batch_shape=(None, 2)))
net.summary()
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import AttributeRead, Call, Facts
from tfmigrate.analysis.domain.values import Instance, Items, StaticShape, leaves
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import owner_of, source
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_NEED_WEIGHTS = ("weights", "variables", "count_params", "summary")


@rule(
    "TFM174",
    "unbuilt-model",
    keras=(3,),
    guard=Guard.API,
    errors=["the layer does not have a `build\\(\\)` method implemented"],
    hints=["but the layer was expecting 0 weights"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in queries.methods(facts, "build", on=("model",)):
        model = call.receiver
        if type(model) is not Instance or queries.library_of(model) != "keras.Model" or not model.cls:
            continue
        is_functional = keras_state.OUTPUTS in model.store
        if is_functional or queries.method_of(model.cls, "build") or _has_its_weights(facts, model):
            continue
        if _needs_weights(facts, call):
            message = "build() creates no weights for a subclassed model in Keras 3"
            yield finding(call, message, is_silent=True, fix=_fix(call), advice="call the model once instead")


def _has_its_weights(facts: Facts, model: Instance) -> bool:
    """Whether it adds its weights itself, and holds nothing that may be a layer."""
    held = [leaf for value in model.store.values() for leaf in leaves(value)]
    is_plain = not any(type(leaf) is Instance for leaf in held)
    return is_plain and any(call.receiver is model for call in facts.method_calls("add_weight"))


def _needs_weights(facts: Facts, build: Call) -> bool:
    """Whether the function goes on, in any branch, to use the weights before it runs the model."""
    reads = [it for it in facts.where(AttributeRead, "base", build.receiver) if it.frame is build.frame]
    runs = [read.node for read in reads if read.name in keras_state.STEPS]
    runs += [call.node for layer, call in queries.layer_calls(facts) if layer is build.receiver]
    index, built = build.module.index, build.node
    return any(
        not any(built.end < run.start < use.start and not index.are_exclusive(run, use) for run in runs)
        for use in (read.node for read in reads if read.name.endswith(_NEED_WEIGHTS))
        if use.start > built.end and not index.are_exclusive(built, use)
    )


def _fix(call: Call) -> Fix | None:
    function, given = call.syntax.function if call.syntax else None, call.argument(0, "input_shape")
    if type(function) is not nodes.Attribute or not given or not given.node:
        return None
    if not (type(given.value) is StaticShape or (type(given.value) is Items and given.value.kind == "tuple")):
        return None
    model, shape = source(call.module, owner_of(call.module, function)), source(call.module, given.node.value)
    text = f"{model}({edits.KERAS}.Input(batch_shape={shape}))"
    return Fix("call the model on an Input", (edits.replace(call.module, call.node, text),))
