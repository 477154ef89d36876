"""State is restored into a model or optimizer that has no variables yet.

Keras 2 filled each variable in as it was created. With Keras 3, `tf.train.Checkpoint` silently restores nothing there,
so a resumed run starts again. `load_weights` raises an error for such a model, and skips such an optimizer, which a
TensorFlow checkpoint used to restore too.

The fix imports a checkpoint class, or a `load_weights`, that waits for the variables.

Keras 3 also keeps the learning rate in a file of weights, and puts it back over that of a later `compile`.

## Example

```python
import tensorflow as tf

state = tf.train.Checkpoint(optimizer=tf.keras.optimizers.Adam())
state.restore("run/ckpt-1")
```

## Fixed

```python
import tensorflow as tf

from op_layers import DeferredCheckpoint

state = DeferredCheckpoint(optimizer=tf.keras.optimizers.Adam())
state.restore("run/ckpt-1")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.values import Const, Instance, Value, leaves, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared import keras_models
from ...shared.compilations import Compilation, compilations
from ...shared.silent import difference
from . import _paths

_BUILDING = ("build", "fit", "evaluate", "predict", "apply_gradients", "train_on_batch", "predict_on_batch")


@rule(
    "TFM127",
    "restore-before-build",
    keras=(3,),
    guard=Guard.API,
    restores_keras2=True,
    errors=[
        "You are loading weights into a model that has not yet been built",
        "Skipping variable loading for optimizer",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    if not any(facts.method_calls("restore", "read", "restore_or_initialize", "load_weights")):
        return
    built: set[Value] = set()
    compiled = {it.model: it for it in compilations(facts)}
    for call in facts.timeline:
        if type(call) is not Call:
            continue
        target = call.receiver if call.method else call.callee
        if type(target) is not Instance:
            continue
        if not call.method or call.method in _BUILDING:
            built.update(keras_models.parts_of(target) if target.role == "model" else [target])
            built.update(options(target.store.get(keras_state.OPTIMIZER, target)) if "fit" in call.method else ())
        elif call.method in ("restore", "read", "restore_or_initialize"):
            yield from _of_checkpoint(call, target, built)
        elif call.method == "load_weights" and queries.is_keras3(target, "model"):
            yield from _of_weights(call, target, compiled.get(target), built)


def _is_unbuilt(value: Value, built: set[Value]) -> bool:
    if type(value) is not Instance or value in built:
        return False
    if value.role == "module":
        return any(_is_unbuilt(it, built | {value}) for held in value.store.values() for it in leaves(held))
    is_loaded = value.role == "model" and not value.cls and keras_state.LAYERS not in value.store
    return (
        queries.is_keras3(value, "optimizer", *queries.LAYERS)
        and keras_state.OUTPUTS not in value.store
        and not is_loaded
    )


def _of_checkpoint(call: Call, holder: Instance, built: set[Value]) -> Iterator[Finding]:
    is_manager = queries.library_of(holder) == "tf.train.CheckpointManager" and holder.created
    checkpoint = holder.created.value(0, "checkpoint") if is_manager and holder.created else holder
    made = checkpoint.created if type(checkpoint) is Instance else None
    if made and made.name == "tf.train.Checkpoint":
        if part := next((it for value in made.values for it in leaves(value) if _is_unbuilt(it, built)), None):
            assert type(part) is Instance
            yield difference(
                call,
                f"Keras 3 restores nothing into this {part.role}, which has no variables yet",
                "restore them once they are created",
                [edits.replace(made.module, made.syntax.function, edits.support("DeferredCheckpoint"))]
                if made.syntax
                else (),
                "the run resumes from the checkpoint, as in Keras 2",
                because=[(part.created, "this creates its variables on first use")],
            )


def _of_weights(call: Call, model: Instance, compiled: Compilation | None, built: set[Value]) -> Iterator[Finding]:
    changes = edits.as_function(call.module, call.callee_node, edits.support("load_weights"))
    # Keras 2 put off only the loading of a TensorFlow checkpoint, and kept an optimizer only there.
    if files := [path for path in _paths.paths(call, 0, "filepath") if path.ends_with(*_paths.H5, ".keras")]:
        timeline = call.frame.run.facts.timeline
        position = timeline.index(call)
        before, after = timeline[:position], timeline[position:]
        if compiled and compiled.call in before and not set(after).isdisjoint(compiled.trainings) and call.syntax:
            kept = "rate" if files[0].ends_with(".weights.h5", ".keras") else "optimizer"
            added = edits.add_argument(call.module, call.syntax, f'keeping="{kept}"')
            message = "Keras 3 loads the saved learning rate, and the optimizer's state, along with the weights"
            caveat = "training goes on at the rate of compile(), as in Keras 2"
            yield difference(call, message, f"keep the {kept}", changes and (*changes, added), caveat)
        return
    if model.cls and not queries.defines(model.cls, "call", "build"):
        return  # TFM118's
    if _is_unbuilt(model, built):
        fix = Fix("load them once it has its variables", changes, needs=ANY_VALUE) if changes else None
        message = "Keras 3 cannot load weights into a model that has not been built"
        yield finding(call, message, may_work=True, fix=fix, advice="call the model once first")
    elif compiled and any(_is_unbuilt(it, built) or type(it) is Const for it in compiled.given("optimizer")):
        timeline = call.frame.run.facts.timeline
        if not set(timeline[timeline.index(call) :]).isdisjoint(compiled.trainings):
            message = "Keras 3 skips the state of an optimizer that has no variables yet"
            yield difference(
                call,
                message,
                "build the optimizer first",
                changes,
                "the optimizer goes on where it stopped, as in Keras 2",
            )
