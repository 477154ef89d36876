"""A metric or a `Loss` subclass gets targets of shape `(n,)` for predictions of shape `(n, 1)`.

Keras 2 gave the targets the second axis. Keras 3 does so only for a loss function. Elsewhere `y_true - y_pred`
broadcasts to `(n, n)`, and the model silently learns the mean of the batch. The fix adds the axis.

## Example

```python
from tensorflow import keras


def bias(y_true, y_pred):
    return y_true - y_pred


keras.Sequential([keras.layers.Dense(1)]).compile("sgd", "mse", metrics=[bias])
```

## Fixed

```python
from tensorflow import keras

from op_layers import keras2_targets


def bias(y_true, y_pred):
    y_true = keras2_targets(y_true, y_pred)
    return y_true - y_pred


keras.Sequential([keras.layers.Dense(1)]).compile("sgd", "mse", metrics=[bias])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Fact, Facts
from tfmigrate.analysis.domain.values import Function, Instance, integer, leaves
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import keras_models
from ...shared.compilations import code_of, compilations, targets_of
from ...shared.silent import difference
from . import _targets

_PIECE = "keras2_targets"


@rule(
    "TFM192",
    "flat-targets",
    keras=(3,),
    guard=Guard.API,
    restores_keras2=True,
    hints=[r"must have the same rank \(ndim\). Received: target.shape=\(\w+,\), output.shape=\(\w+, 1\)"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for compiled in compilations(facts):
        ranks = {
            getattr(it, "rank", None)
            for run in compiled.runs
            for it in leaves(targets_of(run))
            if "predict" not in run.method
        }
        is_wide = ranks == {1} and (keras_models.width_of(compiled.model) or 0) > 1
        if not is_wide and ((ranks and ranks.isdisjoint({1, None})) or not _has_one_unit(compiled.model, 1 in ranks)):
            continue
        losses = [it for it in compiled.given("loss") if is_wide or (type(it) is Instance and it.cls)]
        marked = [(it, keras_state.LOSS_TARGETS) for it in losses]
        for given, mark in (*marked, *((it, keras_state.METRIC_TARGETS) for it in compiled.metrics)):
            if (code := code_of(given)) is None:
                continue
            function, (targets, predictions, *_) = code
            uses = [it.fact for it in _targets.uses(facts, mark) if _targets.has_kept_shape(it.targets, mark)]
            uses = [it for it in uses if _targets.runs_within(it, function) and not (is_wide and _takes_labels(it))]
            if uses or (
                _takes_column(function, targets.name) and _PIECE not in function.module.index.words(function.node)
            ):
                value = f"{edits.support(_PIECE)}({targets.name}, {predictions.name})"
                yield difference(
                    queries.at_definition(compiled.call, function),
                    f"Keras 3 does not turn {targets.name} of shape (n,) into (n, 1), which this code counts on",
                    "add the axis",
                    edits.rebind(function.module, function.node, targets.name, value),
                    "each target meets only its own prediction again, as in Keras 2",
                    because=[
                        (compiled.call, "it is used for this model"),
                        *((it, "this broadcasts") for it in uses[:1]),
                    ],
                    is_certain=ranks == {1} and keras_models.count_of_outputs(compiled.model) == 1 and not is_wide,
                )


def _takes_labels(use: Fact) -> bool:
    return type(use) is Call and "sparse" in use.name


def _takes_column(function: Function, name: str) -> bool:
    """Whether it takes a second axis off the targets."""
    index = function.module.index
    for use in index.uses(name, function.node):
        item, outer = index.subscript_of(use), next((it for it in index.around(use) if type(it) is nodes.Call), None)
        is_column = item and len(item.indices) == 2 and nodes.is_literal(item.indices[1], 0)
        if is_column or (outer and index.name_of(outer.function) == "squeeze" and len(outer.arguments) == 2):
            return True
    return False


def _has_one_unit(model: Instance, if_unknown: bool) -> bool:
    outputs = [None] if keras_state.LAYERS in model.store else leaves(keras_models.result_of(model))
    for output in outputs:
        dense = next((it for it in keras_models.backwards(model, output) if keras_models.kind_of(it) == "Dense"), None)
        units = integer(dense.created.value(0, "units")) if dense and dense.created else None
        if (units == 1 or (units is None and if_unknown)) and not keras_models.gives_steps(model):
            return True
    return False
