"""A model that holds Python operators is saved as `.h5` and loaded again.

In a functional model, `x + y`, `x * 2` and `x[:, 0]` become operations that Keras 3 writes to an `.h5` file but cannot
read from it. The fix saves to `.keras` instead. It is unsafe, since the file's name changes.

## Example

```python
from tensorflow import keras

x = keras.Input((2,))
keras.Model(x, x * 2).save("double.h5")
model = keras.models.load_model("double.h5")
```

## Fixed

```python
from tensorflow import keras

x = keras.Input((2,))
keras.Model(x, x * 2).save("double.keras")
model = keras.models.load_model("double.keras")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Facts, Operation
from tfmigrate.analysis.domain.values import Instance, Trail, keras_tensor_in, tensors_in
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from . import _paths, _saving
from ._paths import H5


@rule(
    "TFM123",
    "h5-with-operators",
    keras=(3,),
    guard=Guard.API,
    errors=["Unknown layer: '(GetItem|TrueDivide|Power|Negative)'"],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    loads = [path for path in _saving.model_loads(facts) if path.ends_with(*H5)]
    saves = [save for save in _saving.of_models(facts) if any(map(save.path.may_be, loads))] if loads else []
    for save in saves:
        operation = _operation_in(facts, save.model) if type(save.model) is Instance else None
        if operation is None:
            continue
        path = save.path
        old = next(ending for ending in H5 if path.ends_with(ending))
        changes = _paths.with_ending(facts, path, old, ".keras")
        fix = Fix("save to .keras", (*(changes or ()), *save.without_format()), "the file has a new name", True)
        yield finding(
            path.call,
            "Keras 3 cannot load this model from an .h5 file, because it holds an operator",
            evidence=[Trail(operation.module, operation.node, "this becomes an operation of the model")],
            fix=fix if changes else None,
            advice="save to a path that ends in .keras",
            link=path.key,
        )
        for other in (*loads, *_saving.weight_loads(facts), *_paths.file_mentions(facts)):
            if other.may_be(path):
                yield from _saving.following(facts, other, [save], old, ".keras")


def _operation_in(facts: Facts, model: Instance) -> Operation | None:
    """An operator applied to a tensor that comes from one of the model's inputs."""
    inputs = model.store.get(keras_state.INPUTS)
    origins = {queries.origin_of(tensor) for tensor in tensors_in(inputs)} if inputs else set()
    for operation in facts.of(Operation):
        tensor = keras_tensor_in(operation.left.value, operation.right.value)
        if (
            tensor
            and not tensor.is_likely
            and queries.origin_of(tensor) in origins
            and operation.operator not in ("in", "==")
        ):
            return operation
    return None
