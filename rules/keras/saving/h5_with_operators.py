"""A model is saved as `.h5`, and loaded again in a way that Keras 3 cannot.

In a functional model, `x + y`, `x * 2` and `x[:, 0]` become operations that Keras 3 writes to an `.h5` file but cannot
read from it. And a model from such a file cannot be trained further with the optimizer that it was saved with.

For the first, the fix saves to `.keras` instead, which is unsafe since the file's name changes. For the second, it
loads with a function that restores the optimizer.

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
from tfmigrate.analysis.domain.naming import is_port
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import TRUE, Instance, Symbol, Trail
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import keras_models
from . import _paths, _saving
from ._paths import H5, Path

_TITLE, _CAVEAT = "save to .keras, and load that", "the file has a new name"
_CANNOT_RESUME = "Keras 3 cannot train further with the optimizer from an .h5 file"
_TRAINING = ("fit", "fit_generator", "train_on_batch")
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
    for load in _saving.model_loads(facts):
        if (load.ends_with(*H5) or not load.is_ending_known) and _is_resumed(facts, load.call):
            yield _resumed(load)
    for save in saves:
        path, model = save.path, save.model
        old = next(filter(path.ends_with, H5))
        changes = _paths.with_ending(facts, path, old, ".keras")
        yield Companion(
            path.key, changes and (*changes, *save.without_format()), "the path of its save cannot be edited"
        )
        is_loaded = any(map(path.may_be, loads))
        for operation in keras_models.operations_in(facts, model)[:1] if type(model) is Instance and is_loaded else ():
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


def _resumed(load: Path) -> Finding:
    call, port = load.call, edits.support("load_model")
    changes = (edits.replace(call.module, call.callee_node, port),) if call.callee_node else ()
    fix = Fix("load it with a function that restores the optimizer", changes, needs=ANY_VALUE) if changes else None
    return finding(
        call, _CANNOT_RESUME, is_certain=load.is_ending_known, rests_on_guess=False, advice=_RECOMPILE, fix=fix
    )


def _is_resumed(facts: Facts, load: Call) -> bool:
    """Whether the model is trained without being compiled again; here, or in another method of its holder."""
    if type(load.callee) is Symbol and is_port(load.callee) or truth(load.value(2, "compile") or TRUE) is False:
        return False
    steps = [it.method for it in facts.where(Call, "receiver", load.result) if type(load.result) is Instance]
    first = next((it for it in steps if it in ("compile", *_TRAINING)), None)
    words, statement = load.module.index.words(), load.statement
    is_kept = type(statement) is nodes.Assign and type(statement.targets[0]) is nodes.Attribute
    return first != "compile" if first else is_kept and "compile" not in words and not words.isdisjoint(_TRAINING)
