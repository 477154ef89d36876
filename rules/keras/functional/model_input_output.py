"""A model's `input` or `output` is not what it was in Keras 2.

A `Sequential` model has neither until it has been called on a KerasTensor. A functional model that was given a list of
one tensor, as in `outputs=[y]`, now returns that list, where Keras 2 returned the tensor; and the `input` of its
first layer is an empty list. The fix writes `inputs[0]` or `outputs[0]`.

## Example

```python
from tensorflow import keras

net = keras.Sequential([keras.Input((2,)), keras.layers.Dense(4), keras.layers.Dense(1)])
hidden = keras.Model(net.input, net.layers[0].output)
```

## Fixed

```python
from tensorflow import keras

net = keras.Sequential([keras.Input((2,)), keras.layers.Dense(4), keras.layers.Dense(1)])
hidden = keras.Model(net.inputs[0], net.layers[0].output)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import AttributeRead, Facts, Operation, once
from tfmigrate.analysis.domain.values import Instance, Items, Tensor, Trail, Unknown, Value, keras_tensor_in, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import owner_of, source
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding, veto
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes


@rule(
    "TFM171",
    "model-input-output",
    keras=(3,),
    guard=Guard.API,
    raises=[AttributeError],
    errors=[
        "has never been called and thus has no defined (in|out)put",
        "`inputs` argument cannot be empty",
        r"(?s)'list' object has no attribute 'shape'.*inputs=\['<KerasTensor[^\]]*name=\w+>'\]",
    ],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    for read, node, model in queries.reads(facts, "input", "output"):
        given = model.store.get(keras_state.INPUTS if read.name == "input" else keras_state.OUTPUTS)
        count = len(given.items or ()) if type(given) is Items else None
        fix = Fix(f"use {read.name}s[0]", (edits.insert(read.module, node.end, "s[0]"),))
        if queries.library_of(model) == "keras.Sequential":
            # One that lies in another is called when that is built.
            if keras_state.SEQUENCE not in model.store and not _was_called_symbolically(facts, model):
                message = f"a Sequential model has no {read.name} in Keras 3 until it is called"
                calls = [call for layer, call in queries.layer_calls(facts) if layer is model]
                is_certain = bool(model.created) and not any(type(call.first()) is Unknown for call in calls)
                yield finding(read, message, is_certain=is_certain, fix=fix, advice=fix.title)
        elif owner := _owner_of_input_layer(read, node, model):
            whole = Fix("use inputs[0]", (edits.replace(read.module, node, f"{owner}.inputs[0]"),))
            yield finding(read, "an InputLayer's input is an empty list in Keras 3", fix=whole)
        elif count == 1 and _is_used_as_tensor(facts, read, node):
            message = f"the model was given a list of one {read.name}, and Keras 3 returns that list"
            yield finding(read, message, fix=fix, advice=fix.title)
        elif count and count > 1:
            yield veto(read, f"the line also runs for a model with several {read.name}s")


def _owner_of_input_layer(read: AttributeRead, node: nodes.Attribute, layer: Instance) -> str | None:
    """The text of `model` in `model.layers[0].input`, if that is a functional model."""
    owner, item = layer.store.get(keras_state.OWNER), node.base
    if read.name != "input" or type(item) is not nodes.Subscript or type(item.base) is not nodes.Attribute:
        return None
    is_first = item.base.name == "layers" and nodes.is_literal(item.indices[0], 0)
    is_functional = type(owner) is Instance and (
        keras_state.INPUTS in owner.store or queries.library_of(owner).startswith("keras.applications.")
    )
    return source(read.module, owner_of(read.module, item.base)) if is_functional and is_first else None


def _was_called_symbolically(facts: Facts, model: Instance) -> bool:
    return any(layer is model and keras_tensor_in(*call.values) for layer, call in queries.layer_calls(facts))


def _is_used_as_tensor(facts: Facts, read: AttributeRead, node: nodes.Attribute) -> bool:
    """A list serves as well as a tensor to make another model, and code for Keras 3 may index it."""
    if item := read.module.index.subscript_of(node):
        first = item.indices[0]
        return (type(first) is nodes.Slice and first.lower is None) or getattr(first, "kind", "") == "ellipsis"
    return type(read.result) is Tensor and read.result.trail in _trails_of_used_tensors(facts)


@once
def _trails_of_used_tensors(facts: Facts) -> set[Trail]:
    used: list[Value] = [it.base for it in facts.of(AttributeRead)]
    used += [operand.value for it in facts.of(Operation) for operand in (it.left, it.right)]
    used += [call.first() for layer, call in queries.layer_calls(facts) if layer.role == "layer"]
    used += [value for call in facts.calls_under("tf.", "keras.layers.", "keras.backend.") for value in call.values]
    found: set[Trail] = set()
    for tensor in tensors_in(*used):
        trail = tensor.trail
        while trail and trail not in found:
            found.add(trail)
            trail = trail.previous
    return found
