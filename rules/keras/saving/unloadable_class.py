"""A custom layer or model cannot be loaded from the file that it is saved to.

A SavedModel held the traced code of its layers. A `.keras` file holds only each class's name and arguments, so the
class has to be registered or passed in `custom_objects`. And where the class has no `get_config`, Keras 3 passes
`trainable` and `dtype` to its constructor, which Keras 2 did not.

This is reported where the project both saves and loads a model. The fix registers the class, and hands `**kwargs` on to
the base class. A `Lambda` layer around a `lambda` loads only with `safe_mode=False`; that fix is unsafe.

## Example

```python
from tensorflow import keras


class Scale(keras.layers.Layer):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def call(self, x):
        return x * self.factor


keras.Sequential([keras.Input((1,)), Scale(2.0)]).save("scale.keras")
model = keras.models.load_model("scale.keras")
```

## Fixed

```python
from tensorflow import keras


@keras.utils.register_keras_serializable()
class Scale(keras.layers.Layer):
    def __init__(self, factor, **kwargs):
        super().__init__(**kwargs)
        self.factor = factor

    def call(self, x):
        return x * self.factor


keras.Sequential([keras.Input((1,)), Scale(2.0)]).save("scale.keras")
model = keras.models.load_model("scale.keras")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Class, Function, Instance, Value, keras_tensor_in, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

from . import _paths, _saving

_REGISTRATIONS = frozenset({"get_custom_objects", "custom_object_scope", "CustomObjectScope"})


@rule(
    "TFM125",
    "unloadable-class",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError, TypeError],
    errors=[
        "Could not locate class '(?!(Functional|Sequential|Model|OpLayer)'|.*'keras2>)",
        "could not be deserialized properly",
        "Requested the deserialization of a `Lambda` layer",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    loads = [path for path in _saving.model_loads(facts) if path.ends_with(".keras", *_paths.H5)]
    for save in _saving.of_models(facts) if loads else ():
        load = next((path.call for path in loads if _may_read(path, save.path)), None)
        if load is None or type(save.model) is not Instance:
            continue
        parts = list(_parts(facts, save.model))
        is_vetted = save.path.ends_with(".keras") or load.frame.run.library.keras_release >= (3, 11, 3)
        if (
            is_vetted
            and any(map(_holds_lambda, parts))
            and load.syntax
            and not load.argument(3, "safe_mode")
            and not load.is_open
        ):
            added = edits.add_argument(load.module, load.syntax, "safe_mode=False")
            fix = Fix("allow it", (added,), "loading then runs code from the file, so the file must be trusted", True)
            at = load.syntax.function
            yield finding(load, "Keras 3 refuses to load a Lambda layer's code by default", at=at, fix=fix)
        for cls in dict.fromkeys(it.cls for it in parts if it.cls):
            evidence = [save.path.call.frame.trail(save.path.call.node, "the model is saved there")]
            if not _is_registered(cls, load):
                decorator = edits.insert_before(
                    cls.module, cls.node, f"@{edits.KERAS}.utils.register_keras_serializable()"
                )
                message = f"{cls.node.name} is neither registered nor in custom_objects, so the model cannot be loaded"
                yield finding(
                    load, message, evidence=evidence, fix=Fix("register the class", (decorator,), needs=ANY_VALUE)
                )
                break  # one finding for a place; the next class has its turn in the next round
            if _rejects_base_arguments(cls):
                changes = _handing_on(facts, cls)
                yield finding(
                    load,
                    f"Keras 3 cannot load {cls.node.name}, whose constructor does not take trainable and dtype",
                    evidence=evidence,
                    fix=Fix("hand **kwargs on to the base class", changes, needs=ANY_VALUE) if changes else None,
                    advice="give the class a get_config(), or hand **kwargs on to its base class",
                )
                break


def _may_read(load: _paths.Path, save: _paths.Path) -> bool:
    """A function that saves a model itself loads that one, not what another function saved."""
    frame = load.call.frame
    own = frame.module.index.calls("save", within=frame.function.node) if frame.function else []
    return load.may_be(save) and (save.call.frame is frame or all(it.start > load.call.node.start for it in own))


def _parts(facts: Facts, model: Instance) -> Iterator[Instance]:
    """The model, and the layers that are seen to be in it."""
    yield model
    inputs: Value | None = model.store.get(keras_state.INPUTS)
    origins = set(map(queries.origin_of, tensors_in(inputs))) if inputs else set()
    for call in facts.of(Call):
        if type(call.result) is Instance and call.result.store.get(keras_state.SEQUENCE) is model:
            yield call.result
    for layer, call in queries.layer_calls(facts):
        if (tensor := keras_tensor_in(call.first())) and queries.origin_of(tensor) in origins:
            yield layer


def _holds_lambda(layer: Instance) -> bool:
    function = layer.store.get(keras_state.FUNCTION)
    return type(function) is Function and not function.node.name


def _is_registered(cls: Class, load: Call) -> bool:
    return bool(
        cls.node.decorators
        or load.is_open
        or load.argument(1, "custom_objects")
        or any(_registers(module.index) for module in (cls.module, load.module))
    )


def _registers(index: Index) -> bool:
    """Whether the file registers classes otherwise than by decorating them."""
    return bool(_REGISTRATIONS & index.words()) or any(map(index.call_of, index.calls("register_keras_serializable")))


def _rejects_base_arguments(cls: Class) -> bool:
    constructor = queries.method_of(cls, "__init__")
    if constructor is None or queries.method_of(cls, "get_config") or queries.method_of(cls, "from_config"):
        return False
    parameters = constructor.node.parameters
    return not any(it.kind == "**" for it in parameters) and not {"trainable", "dtype"} <= {
        it.name for it in parameters
    }


def _handing_on(facts: Facts, cls: Class) -> tuple[Edit, ...]:
    constructor = queries.method_of(cls, "__init__")
    base_call = next((it for it in facts.method_calls("__init__") if it.frame.function is constructor), None)
    if constructor is None or base_call is None or base_call.syntax is None:
        return ()
    if base_call.argument(None, "trainable", "dtype") or base_call.positional:
        return ()
    last: nodes.Node = constructor.node.parameters[-1]
    added = edits.insert(constructor.module, last.end, ", **kwargs")
    return added, edits.add_argument(base_call.module, base_call.syntax, "**kwargs")
