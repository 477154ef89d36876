"""Arguments are passed by position where Keras 3 changed the order of the parameters.

The third argument of `compile` was `metrics` and is now `loss_weights`; the third of `Input` was `name` and is now
`dtype`; `Loss` and `Metric` swapped their first two. The fix adds the keywords that Keras 2 implied.

## Example

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Dense(1)], "head")
model.compile("sgd", "mse", ["mae"])
```

## Fixed

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Dense(1)], name="head")
model.compile("sgd", "mse", metrics=["mae"])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts
from tfmigrate.analysis.domain.values import Const, Instance, Python, Unknown, Value, is_none, leaves, tensors_in
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import signatures

_REDUCTIONS = ("auto", "none", "sum", "sum_over_batch_size", "mean")
_DTYPES = ("float", "int", "uint", "bool", "string", "bfloat", "complex")


@rule(
    "TFM151",
    "reordered-arguments",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=["Expected `trainable` to be a boolean", r"(?s)input_layer\.py.*Invalid dtype: (?!(str|bytes)\d|object)"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for name, call in signatures.named_calls(facts):
        moved = signatures.moved_parameters(name) if not name.endswith("add_weight") else None
        if moved is None or (call.method and type(call.receiver) is Unknown):
            continue
        created = call.receiver.created if type(call.receiver) is Instance else None
        if created and created.node is call.node and created.is_indirect:
            continue  # a class, where the line may mean to call an instance
        kept, parameters = moved
        given = list(zip(parameters, call.positional[kept:], strict=False))
        if all(is_none(value) for _, value in given) or not all(_may_be(*pair) for pair in given):
            continue
        changes = signatures.by_keyword(call, kept, parameters)
        keywords = ", ".join(f"{parameter}=" for parameter, _ in given)
        yield finding(
            call,
            f"Keras 3 has another parameter of {name.rpartition('.')[2]} in the place of {parameters[0]}",
            # Values that are not known may as well be in the order of Keras 3.
            is_certain=any(_is_known(value) for _, value in given),
            fix=Fix(f"write {keywords}", changes) if changes and (call.method or not call.is_indirect) else None,
            advice=f"write {keywords}",
        )


def _is_known(value: Value) -> bool:
    return any(type(leaf) is not Unknown and not is_none(leaf) for leaf in leaves(value))


def _may_be(parameter: str, value: Value) -> bool:
    """False where the value shows that the call was not written for the order of Keras 2."""
    constants = [leaf.value for leaf in leaves(value) if type(leaf) is Const and leaf.value is not None]
    if tensors_in(value) and parameter != "tensor":
        return False
    if parameter == "name":
        return all(type(it) is str and not it.startswith(_DTYPES) for it in constants)
    if parameter == "reduction":
        return all(it in _REDUCTIONS for it in constants)
    if parameter == "grayscale":
        return all(type(it) is bool for it in constants)
    if parameter == "metrics":
        computed = [leaf.type for leaf in leaves(value) if type(leaf) is Python]
        return {"int", "float"}.isdisjoint([*computed, *(type(it).__name__ for it in constants)])
    return parameter != "seed" or len(constants) <= 1
