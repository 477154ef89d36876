"""A loss or metric relies on the dtype in which Keras 2 passed integer labels.

Keras 2 passed them to a loss as integers, and to a metric function as floats. Keras 3 does the opposite. So a loss
cannot use them as indices, and a metric cannot multiply them with the predictions. The fix casts them.

## Example

```python
import tensorflow as tf


class Chosen(tf.keras.losses.Loss):
    def call(self, y_true, y_pred):
        return tf.gather(y_pred, y_true, batch_dims=1)
```

## Fixed

```python
import tensorflow as tf


class Chosen(tf.keras.losses.Loss):
    def call(self, y_true, y_pred):
        return tf.gather(y_pred, tf.cast(y_true, tf.int32), batch_dims=1)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state, tensors
from tfmigrate.analysis.domain.facts import Call, Fact, Facts
from tfmigrate.analysis.domain.values import Instance, constant, leaves
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Extent, Fix
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule

from ...shared.compilations import Compilation, code_of, compilations, targets_of
from . import _targets


@rule(
    "TFM143",
    "label-dtype",
    keras=(3,),
    guard=Guard.API,
    raises=[TypeError],
    errors=[
        r"Value passed to parameter '(indices|labels)' has DataType float32 not in list",
        r"(?s)compile_utils\.py.*Input 'y' of '\w+' Op has type \w+ that does not match type \w+ of argument 'x'",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for name, (position, keyword) in tables.keras_training().index_arguments.items():
        for call in facts.calls_to(name):
            given = call.argument(position, keyword)
            if given and _targets.has_kept_dtype(given.value, keras_state.LOSS_TARGETS):
                yield _as_integers(call, given.node.value if given.node else None, "int32")
    for use in _targets.uses(facts, keras_state.LOSS_TARGETS):
        if (use.other.dtype or "").startswith("int") and _targets.has_kept_dtype(use.targets, keras_state.LOSS_TARGETS):
            yield _as_integers(use.fact, use.node, str(use.other.dtype))
    for compiled in compilations(facts):
        dtypes = {
            getattr(it, "dtype", None)
            for run in compiled.runs
            for it in leaves(targets_of(run))
            if "predict" not in run.method
        }
        is_certain = any(it and not tensors.is_float(it) for it in dtypes)
        if is_certain or (None in (dtypes or {None}) and _classifies(compiled)):
            yield from _in_metrics(facts, compiled, is_certain)


def _as_integers(fact: Fact, labels: Extent | None, dtype: str) -> Finding:
    cast = edits.surround(fact.module, labels, f"{edits.TF}.cast(", f", {edits.TF}.{dtype})") if labels else ()
    return finding(
        fact,
        "Keras 3 passes a loss its labels as floats, and this needs integers",
        fix=Fix("cast them back", cast, needs=ANY_VALUE) if cast else None,
        advice="cast them back",
    )


def _classifies(compiled: Compilation) -> bool:
    losses = [
        str(constant(it, "")) or getattr(it, "name", "") or queries.library_of(it) for it in compiled.given("loss")
    ]
    return any(word in name.lower() for name in losses for word in ("binary", "sparse"))


def _in_metrics(facts: Facts, compiled: Compilation, is_certain: bool) -> Iterator[Finding]:
    mark = keras_state.METRIC_TARGETS
    for metric in compiled.metrics:
        code = None if type(metric) is Instance and metric.cls else code_of(metric)
        for use in _targets.uses(facts, mark) if code else ():
            assert code is not None
            function, (targets, predictions, *_) = code
            is_op = type(use.fact) is not Call or not use.fact.name.startswith(("keras.losses", "keras.metrics"))
            if is_op and _targets.has_kept_dtype(use.targets, mark) and _targets.runs_within(use.fact, function):
                value = f"{edits.TF}.cast({targets.name}, {predictions.name}.dtype)"
                yield finding(
                    queries.at_definition(compiled.call, function),
                    "Keras 3 passes a metric function integer labels as they are, and this needs floats",
                    evidence=[use.fact.frame.trail(use.fact.node, "they meet the predictions there")],
                    is_certain=is_certain,
                    rests_on_guess=False,
                    fix=Fix(
                        "cast them", edits.rebind(function.module, function.node, targets.name, value), needs=ANY_VALUE
                    ),
                )
                break
