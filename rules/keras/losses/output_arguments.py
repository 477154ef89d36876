"""`compile` or `fit` is given losses or weights in a form that only Keras 2 matched to the outputs.

| Argument | Keras 2 also took |
|---|---|
| `loss`, `loss_weights` | a dict that leaves outputs out; more weights than outputs |
| `sample_weight` | a dict, for a model whose outputs are a list |
| `class_weight` | targets with an axis for time or space |

The fix converts the value as Keras 2 did.

## Example

```python
from tensorflow import keras

x = keras.Input((2,))
model = keras.Model(x, [keras.layers.Dense(1, name="a")(x), keras.layers.Dense(1, name="b")(x)])
model.compile("sgd", {"a": "mse", "b": "mae"}, loss_weights={"b": 0.5})
```

## Fixed

```python
from tensorflow import keras

from op_layers import per_output

x = keras.Input((2,))
model = keras.Model(x, [keras.layers.Dense(1, name="a")(x), keras.layers.Dense(1, name="b")(x)])
model.compile("sgd", {"a": "mse", "b": "mae"}, loss_weights=per_output(model, {"b": 0.5}, 1.0))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Argument, Call, Facts
from tfmigrate.analysis.domain.naming import SUPPORT
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    Instance,
    Items,
    Table,
    Tensor,
    Unknown,
    Value,
    is_none,
    option,
)
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, SAME_FAULT, Edit, Fix
from tfmigrate.fixes.text import source
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import keras_models
from ...shared.compilations import Compilation, compilations


@rule(
    "TFM147",
    "output-arguments",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError, KeyError, TypeError],
    errors=[
        "`loss_weights` must match the number of losses",
        r"Expected keys .* in loss dict",
        r"(?s)_user_loss_weights\[name\].*KeyError",
        r"(?s)in resolve_path.*KeyError",
        "You should provide one `sample_weight` array per output",
        r"(?s)class_weight_to_sample_weights.*TypeError",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    converted = {call.result for call in facts.calls_to(f"{SUPPORT}per_output")}
    for compiled in compilations(facts):
        outputs = compiled.model.store.get(keras_state.OUTPUTS)
        count = keras_models.count_of_outputs(compiled.model) if outputs and type(outputs) is not Table else 0
        if type(outputs) is Table:
            yield from _of_dict_outputs(compiled, outputs, converted)
        for keyword, default in (("loss", ()), ("loss_weights", ("1.0",))) if count else ():
            given = compiled.argument(keyword)
            if given and given.value not in converted and (fits := _fits(compiled, given, count)) is not True:
                message = f"Keras 3 needs exactly one entry in {keyword}= for each of the model's outputs"
                yield _finding(
                    compiled.call, given, message, fits is False, _per_output(compiled.call, given, *default)
                )
        for run in compiled.runs:
            weights, classes, targets = (
                run.argument(*it) for it in ((None, "sample_weight"), (None, "class_weight"), (1, "y"))
            )
            if weights and count > 1 and option(weights.value, Table):
                each = _per_output(run, weights, "1.0")
                changes = (
                    each
                    and targets
                    and (*each, *(_per_output(run, targets) if type(targets.value) is not Items else ()))
                )
                message = "Keras 3 takes no dict of sample weights for outputs in a list"
                yield _finding(run, weights, message, True, changes or ())
            if classes and targets and not is_none(classes.value) and _has_steps(compiled.model, targets.value):
                message = "Keras 3 takes no class_weight for targets with more than two axes"
                yield _finding(
                    run, classes, message, type(classes.value) is Table, _as_sample_weight(run, classes, targets)
                )


def _finding(call: Call, given: Argument, message: str, is_certain: bool, changes: tuple[Edit, ...]) -> Finding:
    fix = Fix("convert it as Keras 2 did", changes, needs=ANY_VALUE if is_certain else SAME_FAULT) if changes else None
    advice = "give one value for each output, in a list"
    return finding(call, message, at=given.node, is_certain=is_certain, rests_on_guess=False, fix=fix, advice=advice)


def _of_dict_outputs(compiled: Compilation, outputs: Table, converted: set[Value]) -> Iterator[Finding]:
    places = [(compiled.call, "loss_weights"), *((run, "sample_weight") for run in compiled.runs)]
    for call, keyword in places:
        given = call.argument(None, keyword)
        if given and given.value not in converted and type(weights := given.value) is Table:
            if (
                ANY_KEY not in weights.store
                and ANY_KEY not in outputs.store
                and set(weights.store) < set(outputs.store)
            ):
                message = f"Keras 3 needs exactly one entry in {keyword}= for each of the model's outputs"
                yield _finding(call, given, message, True, _per_output(call, given, "1.0"))


def _fits(compiled: Compilation, given: Argument, count: int) -> bool | None:
    value, is_loss = given.value, given.keyword != "loss_weights"
    if type(value) is Table and ANY_KEY not in value.store:
        losses = compiled.argument("loss")
        is_stack = keras_state.LAYERS in compiled.model.store
        return not is_stack and len(value.store) >= count and (is_loss or not losses or type(losses.value) is not Items)
    if type(value) is Items and value.items is not None and not is_loss:
        return len(value.items) <= count
    return True if is_loss or count == 1 or type(value) is not Unknown else None


def _per_output(call: Call, given: Argument, *default: str) -> tuple[Edit, ...]:
    function = call.syntax.function if call.syntax else None
    owner: nodes.Node | None = function.base if type(function) is nodes.Attribute else None
    if type(owner) is nodes.Call and call.module.index.name_of(owner.function) == "fed_as_in_keras2":
        owner = owner.arguments[0].value
    if owner and not edits.is_pure(owner) and type(call.value(1, "y")) is Table and call.method != "compile":
        owner = call.node_of(1, "y") if given.keyword == "sample_weight" else None  # its keys name the outputs too
    if not owner or not given.node or not edits.is_pure(owner):
        return ()
    opening = f"{edits.support('per_output')}({source(call.module, owner)}, "
    return edits.surround(call.module, given.node.value, opening, "".join(f", {it}" for it in default) + ")")


def _has_steps(model: Instance, targets: Value) -> bool:
    return targets.rank > 2 if type(targets) is Tensor and targets.rank else keras_models.gives_steps(model)


def _as_sample_weight(run: Call, classes: Argument, targets: Argument) -> tuple[Edit, ...]:
    """With validation_split, sample weights would count in the validation too."""
    if (
        not classes.node
        or not targets.node
        or not edits.is_pure(targets.node)
        or run.argument(None, "validation_split", "sample_weight")
    ):
        return ()
    opening = f"{edits.support('class_weighted')}({source(run.module, targets.node.value)}, "
    renamed = edits.replace(run.module, queries.keyword_in(classes.node), "sample_weight")
    return (renamed, *edits.surround(run.module, classes.node.value, opening, ")"))
