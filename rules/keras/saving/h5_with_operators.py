"""A model is saved as `.h5`, and loaded again in a way that Keras 3 cannot.

In a functional model, `x + y`, `x * 2` and `x[:, 0]` become operations that Keras 3 writes to an `.h5` file but cannot
read from it. And a model from such a file cannot be trained further with the optimizer that it was saved with.

The fix saves to `.keras` instead. It is unsafe, since the file's name changes.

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

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Instance, Trail
from tfmigrate.fixes.fix import Fix
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models
from . import _paths, _saving
from ._paths import H5

_TITLE, _CAVEAT = "save to .keras, and load that", "the file has a new name"
_CANNOT_RESUME = "Keras 3 cannot train further with the optimizer from an .h5 file"
_RECOMPILE = "save to .keras and load that, or compile the model again, which resets the optimizer"


@rule(
    "TFM123",
    "h5-with-operators",
    keras=(3,),
    guard=Guard.API,
    errors=[
        "Unknown layer: '(GetItem|TrueDivide|Power|Negative)'",
        r"Could not (locate function|deserialize) '(keras.metrics.)?(mse|mae)'",
        r"(?s)legacy_h5_format\.py.*too many positional arguments",
    ],
    hints=["Unknown variable: .* This optimizer can only be called for the variables"],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    saves = [save for save in _saving.of_models(facts) if save.path.ends_with(*H5)]
    loads = [path for path in _saving.model_loads(facts) if path.ends_with(*H5)]
    resumed = {path.key: path.call for path in loads if _is_resumed(facts, path.call)}
    for key, call in resumed.items():
        # It has a fix only if the project writes the file.
        fix = Fix(_TITLE, (), _CAVEAT, True)
        yield finding(call, _CANNOT_RESUME, advice=_RECOMPILE, link=key, fix=fix, fix_awaits=f"saved {key}")
    for save in saves:
        path, model = save.path, save.model
        old = next(filter(path.ends_with, H5))
        changes = _paths.with_ending(facts, path, old, ".keras")
        yield Companion(
            path.key, changes and (*changes, *save.without_format()), "the path of its save cannot be edited"
        )
        yield Companion(f"saved {path.key}", ())
        is_loaded = any(map(path.may_be, loads))
        if (
            type(model) is Instance
            and is_loaded
            and (operation := next(iter(keras_models.operations_in(facts, model)), None))
        ):
            yield finding(
                path.call,
                "Keras 3 cannot load this model from an .h5 file, because it holds an operator",
                evidence=[Trail(operation.module, operation.node, "this becomes an operation of the model")],
                fix=Fix(_TITLE, (), _CAVEAT, True),
                advice="save to a path that ends in .keras",
                link=path.key,
            )
    for other in (*loads, *_saving.weight_loads(facts), *_paths.file_mentions(facts)):
        if other.ends_with(*H5):
            yield from _saving.following(facts, other, saves, next(filter(other.ends_with, H5)), ".keras")


def _is_resumed(facts: Facts, load: Call) -> bool:
    steps = [it.method for it in facts.timeline if type(it) is Call and it.receiver is load.result]
    first = next((it for it in steps if it in ("compile", "fit", "fit_generator", "train_on_batch")), "compile")
    return first != "compile"
