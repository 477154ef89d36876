"""A layer is given `batch_input_shape=` or `batch_size=`.

Keras 3 takes these only on `Input`. For the first layer of a `Sequential` model, the fix moves them to a `keras.Input`
in front of it. On any other layer Keras 2 ignored them, and the fix removes them.

## Example

```python
from tensorflow import keras

model = keras.Sequential()
model.add(keras.layers.LSTM(4, stateful=True, batch_input_shape=(1, 8, 2)))
```

## Fixed

```python
from tensorflow import keras

model = keras.Sequential()
model.add(keras.Input(batch_shape=(1, 8, 2)))
model.add(keras.layers.LSTM(4, stateful=True))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Instance, Value, leaves
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.fixes.text import gap_before, source
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_REJECTED = ("batch_input_shape", "batch_size")
_IN_INPUT = {"batch_input_shape": "batch_shape", "input_shape": "shape", "batch_size": "batch_size", "dtype": "dtype"}


@rule(
    "TFM156",
    "batch-input-shape",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=[r"Unrecognized keyword arguments passed to \w+: \{'batch_(input_shape|size)'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for name, call in queries.functions(facts, "keras.layers."):
        given = call.argument(None, *_REJECTED)
        if given and name != "keras.layers.InputLayer":
            site, argument = queries.where_written(call, given)
            layer = call.receiver if call.method else call.result
            yield finding(
                site,
                f"a layer takes no {given.keyword}= in Keras 3",
                at=argument.node,
                fix=_fix(facts, site, layer) if type(layer) is Instance else None,
                advice="put a keras.Input(batch_shape=...) before the model's first layer instead",
                rests_on_guess=True,
            )


def _fix(facts: Facts, call: Call, layer: Instance) -> Fix | None:
    module, syntax = call.module, call.syntax
    if syntax is None or any(not it.node for it in call.arguments if it.keyword in _IN_INPUT):
        return None
    given = {it.keyword: it for it in syntax.arguments if it.keyword in _IN_INPUT}
    if keras_state.OPENS_SEQUENCE not in layer.store:
        is_placed = keras_state.SEQUENCE in layer.store or any(it is layer for it, _ in queries.layer_calls(facts))
        removed = edits.remove_arguments(module, syntax, [given[it] for it in _REJECTED if it in given])
        return Fix("remove it", tuple(removed)) if is_placed else None
    wanted = ("batch_input_shape",) if "batch_input_shape" in given else ("input_shape", "batch_size")
    if not all(keyword in given for keyword in wanted):
        return None
    listed = ", ".join(f"{_IN_INPUT[it]}={source(module, given[it].value)}" for it in (*wanted, "dtype") if it in given)
    placed = _placed(facts, call, layer, f"{edits.KERAS}.Input({listed})")
    removed = edits.remove_arguments(module, syntax, [node for it, node in given.items() if it != "dtype"])
    return Fix("start the model with an Input", (placed, *removed)) if placed else None


def _placed(facts: Facts, call: Call, layer: Instance, text: str) -> Edit | None:
    """Put the text ahead of the layer in its model, if that is made in the same function."""
    module = call.module
    for added in facts.method_calls("add"):
        function = added.syntax.function if added.syntax else None
        if added.first() is layer and added.frame is call.frame and type(function) is nodes.Attribute:
            if queries.is_whole_statement(added) and edits.is_pure(function):
                return edits.insert_before(module, added.statement, f"{source(module, function)}({text})")
    for _, made in queries.functions(facts, "keras.Sequential"):
        layers: Value = made.first()
        display = getattr(layers, "node", None)
        if made.frame is call.frame and type(display) is nodes.Display and next(leaves(layers), None) is layer:
            start = display.items[0].start
            return edits.insert(module, start, f"{text},{gap_before(module, start)}")
    return None
