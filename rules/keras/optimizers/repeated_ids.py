"""An optimizer other than SGD trains an embedding.

Where an id occurs several times in a batch, Keras 2 added up its gradients before the optimizer saw them. Keras 3 hands
them over one by one, so Adam, RMSprop, Adagrad and their kin square the parts instead of the sum. Frequent ids silently
take larger steps. The fix makes the optimizer add them up again.

## Example

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Embedding(100, 8)])
model.compile("adam", "mse")
```

## Fixed

```python
from tensorflow import keras

from op_layers import summing_repeated_ids

model = keras.Sequential([keras.layers.Embedding(100, 8)])
model.compile(summing_repeated_ids("adam"), "mse")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.naming import RESTORED_OPTIMIZERS, SUPPORT
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import TRUE, UNKNOWN, Const, Instance, Value, constant, options, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import keras_models
from ...shared.compilations import compilations
from ...shared.silent import difference

_PIECE = "summing_repeated_ids"
_LOOKUPS = ("tf.gather", "tf.nn.embedding_lookup", "keras.backend.gather")


@rule("TFM184", "repeated-ids", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    repaired = queries.given_to(facts, _PIECE)
    for compiled in compilations(facts):
        call, given = compiled.call, compiled.argument("optimizer")
        is_trained = compiled.trainings or (given and not compiled.runs)
        if is_trained and _squares(given.value if given else Const("rmsprop"), repaired):
            if lookup := _lookup_in(facts, compiled.model):
                changes: tuple[Edit, ...] = ()
                if given and given.node:
                    changes = edits.wrap(call.module, given.node.value, _PIECE)
                elif call.syntax and not given and not call.is_open:
                    default = f'optimizer={edits.support(_PIECE)}("rmsprop")'
                    changes = (edits.add_argument(call.module, call.syntax, default),)
                if changes or given:
                    yield _finding(call, given.node if given else None, changes, lookup)
    in_compile = {it for compiled in compilations(facts) for it in compiled.given("optimizer")}
    for optimizer, variables in _updates(facts):
        made = optimizer.created
        if made and optimizer not in in_compile and _squares(optimizer, repaired):
            lookups = [_lookup_in(facts, owner) for owner in keras_state.owners_of(variables)]
            producers = {it.producer for it in tensors_in(variables)} - {None}
            lookups += [it for it in facts.calls_to(*_LOOKUPS) if getattr(it.first(), "producer", None) in producers]
            if lookup := next(filter(None, lookups), None):
                yield _finding(made, None, edits.wrap(made.module, made.node, _PIECE) if made.syntax else (), lookup)


def _updates(facts: Facts) -> Iterator[tuple[Instance, Value]]:
    """The optimizer of each step of a hand-written loop, and what holds its variables."""
    for call in queries.methods(facts, "apply_gradients", on=("optimizer",)):
        assert type(call.receiver) is Instance
        yield call.receiver, call.first()
    for call in facts.calls_to(f"{SUPPORT}minimize"):
        if type(optimizer := call.first()) is Instance:
            yield optimizer, call.value(2, "var_list") or UNKNOWN


def _squares(optimizer: Value, repaired: set[Value]) -> bool:
    def may_square(it: Value) -> bool:
        if type(it) is not Instance:
            return str(constant(it, "")).lower() not in ("sgd", "none")
        name = queries.library_of(it)
        if name.endswith(("LossScaleOptimizer", ".Optimizer")) and it.created and not it.cls:
            return _squares(it.created.first(), repaired)
        # The support code's optimizers add up, and TFM131 decides about the legacy ones first.
        is_exempt = name.endswith("SGD") or name.startswith(RESTORED_OPTIMIZERS) or ".legacy." in name
        return queries.is_keras3(it, "optimizer") and not is_exempt and not queries.method_of(it.cls, "update_step")

    return repaired.isdisjoint(options(optimizer)) and any(map(may_square, options(optimizer)))


def _lookup_in(facts: Facts, model: Instance) -> Call | None:
    """Where a trainable table of the model is made or read."""
    parts = keras_models.parts_of(keras_models.meant_by(model))
    for part in parts:
        flag = part.store.get("trainable") or (part.created.value(None, "trainable") if part.created else None)
        if keras_models.kind_of(part) == "Embedding" and truth(flag or TRUE) is not False:
            return part.created
    return next((it for it in facts.calls_to(*_LOOKUPS) if set(keras_state.owners_of(it.first())) & set(parts)), None)


def _finding(call: Call, at: nodes.Node | None, changes: tuple[Edit, ...], lookup: Call) -> Finding:
    return difference(
        call,
        "Keras 3 does not add up an embedding's gradients for repeated ids before this optimizer squares them",
        "add them up first",
        changes,
        "frequent ids take smaller steps than on Keras 3 as it is",
        at=at,
        because=[(lookup, "this gives a gradient for each occurrence of an id")],
    )
