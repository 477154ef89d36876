"""A layer or model keeps a `tf.Variable`.

Keras 3 tracks only its own variables. A `tf.Variable` is silently left out of `trainable_weights`, so it is neither
trained nor saved. The fix creates the variable with `add_weight`, with the same initial value. Where it cannot, an
unsafe fix gives the class a base that tracks it. One that is not trainable is reported only where weights are saved or
read.

## Example

```python
import tensorflow as tf


class Offset(tf.keras.layers.Layer):
    def build(self, input_shape):
        self.amount = tf.Variable(tf.zeros([4]), name="amount")
```

## Fixed

```python
import tensorflow as tf


class Offset(tf.keras.layers.Layer):
    def build(self, input_shape):
        self.amount = self.add_weight(shape=[4], initializer="zeros", name="amount")
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import AttributeRead, AttributeWrite, Call, Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import TRUE, Instance, Items, Kind, Tensor, Unknown, Value, is_none, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import gap_before, source
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import contract
from ._lifting import is_lifted, lifted

_CONSTRUCTORS = ("tf.Variable", "keras.backend.variable")
_SHARED_KEYWORDS = ("trainable", "name", "dtype", "constraint")
_SHARED_MEMBERS = frozenset("assign assign_add assign_sub numpy shape dtype name trainable constraint".split())
_AUTOCAST = "under mixed precision, the weight is cast to the layer's compute dtype in call()"


@rule("TFM160", "untracked-variable", keras=(3,), guard=Guard.API)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    if not any(facts.calls_to(*_CONSTRUCTORS)):
        return
    savers = [it.receiver for it in facts.method_calls("save", "save_weights", "get_weights", on=queries.LAYERS)]
    for write in facts.of(AttributeWrite):
        cls = write.base.cls if type(write.base) is Instance else None
        if not queries.is_keras3(write.base, *queries.LAYERS) or contract.is_restored(cls):
            continue
        for tensor in tensors_in(write.value):
            made = tensor.producer if tensor.kind is Kind.VARIABLE else None
            if made is None or made.name not in _CONSTRUCTORS or made.frame.receiver is not write.base:
                continue
            trainable = made.value(1, "trainable") if made.name == "tf.Variable" else None
            is_trainable = is_none(trainable) or truth(trainable or TRUE) is not False
            # A layer of Keras's own holds no other layer's variables.
            is_saved = any(type(it) is Instance and (it.cls or it.role == "model") for it in savers)
            by_hand = f"trained by hand {made.module.path} {made.node.start}"
            if is_trainable and _is_trained_by_hand(facts, made):
                is_trainable = False
                yield Companion(by_hand, ())
            if is_trainable or is_saved:
                yield finding(
                    made,
                    "Keras 3 does not track a tf.Variable, so this one is "
                    + ("neither trained nor saved" if is_trainable else "not saved"),
                    is_silent=True,
                    fix=_fix(facts, made) or (contract.restoring(cls) if is_trainable else None),
                    yields_to=by_hand * is_trainable,
                    advice="create it with self.add_weight() in __init__ or build",
                )


def _is_trained_by_hand(facts: Facts, made: Call) -> bool:
    """Whether code names the variable among those that it differentiates by or updates."""
    steps = facts.method_calls("gradient", "watch", "apply_gradients", "apply", "minimize")
    given = [call.value(1, "sources", "var_list") if call.method == "gradient" else call.first() for call in steps]
    return any(_is_made_by(it, made) for it in tensors_in(*filter(None, given)))


def _is_made_by(value: Value, made: Call) -> bool:
    marks = value.marks if type(value) is Tensor and value.kind is Kind.VARIABLE else ()
    return any(type(mark) is Call and mark.node is made.node for mark in marks)


def _fix(facts: Facts, call: Call) -> Fix | None:
    used = {read.name for read in facts.of(AttributeRead) if _is_made_by(read.base, call)}
    if not used <= _SHARED_MEMBERS or _is_trained_by_hand(facts, call):
        return None  # a weight lacks the method, or would be trained twice
    module, syntax, function = call.module, call.syntax, call.frame.function
    initial = call.argument(0, "initial_value", "value")
    if not syntax or not function or function.node.name == "call" or not initial or not initial.node or call.is_open:
        return None
    if call.is_indirect or not nodes.dotted(syntax.function):
        return None
    others = [it for it in syntax.arguments if it is not initial.node]
    unneeded = [it for it in others if it.keyword == "shape"]
    if any(it.keyword not in (*_SHARED_KEYWORDS, "shape") for it in others) or any(
        nodes.is_literal(part, None) for it in unneeded for part in nodes.walk(it)
    ):
        return None
    owner, is_mixed = function.node.parameters[0].name, keras_state.may_mix_precision(module)
    changes = edits.remove_arguments(module, syntax, unneeded)
    if (described := _described(call, initial.node.value)) and not call.argument(None, "dtype"):
        changes += [
            edits.replace(module, syntax.function, f"{owner}.add_weight"),
            edits.replace(module, initial.node, described),
        ]
    else:
        first = syntax.arguments[0].start
        changes.append(edits.replace(module, syntax.function, edits.support("add_weight_from")))
        changes.append(edits.insert(module, first, f"{owner},{gap_before(module, first)}"))
        is_computed = (
            any(it.kind is not Kind.NUMPY for it in tensors_in(initial.value)) or type(initial.value) is Unknown
        )
        if is_computed and function.node.name == "build" and not is_lifted(call, function.node):
            changes.append(lifted(call, function.node))  # a weight cannot start from the tensor of a graph
        if initial.keyword == "value":
            changes.append(edits.replace(module, queries.keyword_in(initial.node), "initial_value"))
        if call.name != "tf.Variable" and not call.argument(None, "dtype"):
            changes.append(edits.add_argument(module, syntax, f"dtype={edits.KERAS}.backend.floatx()"))
    return Fix("use add_weight", tuple(changes), _AUTOCAST if is_mixed else None, is_mixed)


def _described(call: Call, node: nodes.Expression) -> str | None:
    """The shape and initializer of a value that is simple enough to have them."""
    if type(node) is nodes.Literal and type(node.value) is float:
        return f"shape=(), initializer={edits.KERAS}.initializers.Constant({source(call.module, node)})"
    value = call.value(0, "initial_value", "value")
    made = value.producer if type(value) is Tensor else None
    if made and made.node is node and made.name in ("tf.zeros", "tf.ones") and len(made.arguments) == 1:
        shape = made.arguments[0].node
        if shape and type(shape.value) is nodes.Display and type(made.first()) is Items:
            return f'shape={source(call.module, shape.value)}, initializer="{made.name.removeprefix("tf.")}"'
    return None
