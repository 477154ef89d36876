"""A model has several outputs, no targets or an inner model with metrics, and Keras 3 logs otherwise.

| With | Keras 2 | Keras 3 |
|---|---|---|
| as many metrics in a flat list as there are outputs | gave each output all | gives each output one |
| a list from `evaluate` or `train_on_batch` | went output by output | sorts the metrics by name |
| a short last batch | weighed each output's loss by the batch's size | counts each batch alike |
| the same, and only losses from `add_loss` | counted each batch alike | weighs the loss by the batch's size |
| a metric in an inner model | logged and reset it | does neither |
| a loss for only one output | logged it under the output's name too | does not |

The fix makes the model log as it did.

## Example

```python
from tensorflow import keras

x = keras.Input((2,))
model = keras.Model(x, [keras.layers.Dense(1, name="size")(x), keras.layers.Dense(1, name="age")(x)])
model.compile("sgd", "mse", metrics=["mae", "mse"])
```

## Fixed

```python
from tensorflow import keras

x = keras.Input((2,))
model = keras.Model(x, [keras.layers.Dense(1, name="size")(x), keras.layers.Dense(1, name="age")(x)])
model.compile("sgd", "mse", metrics=[["mae", "mse"] for _ in range(2)])
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import (
    ANY_KEY,
    FALSE,
    UNKNOWN,
    Dataset,
    Instance,
    Items,
    Table,
    constant,
    is_none,
    leaves,
)
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import feeds, keras_models
from ...shared.compilations import Compilation, compilations
from ...shared.silent import difference

_PIECE = "log_outputs_as_keras2"


@rule("TFM148", "output-logs", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    repaired = queries.given_to(facts, _PIECE)
    for compiled in compilations(facts):
        call, count = compiled.call, keras_models.count_of_outputs(compiled.model)
        if compiled.model not in repaired and (metric := _inner_metric(compiled.model)):
            message, caveat = (
                "Keras 3 neither logs nor resets the metrics of an inner model",
                "they are in the logs again",
            )
            yield difference(
                call,
                message,
                "log them",
                compiled.followed_by(_PIECE),
                caveat,
                because=[(metric.created, "this is one")],
            )
            continue
        has_loss = call.is_open or not all(map(is_none, compiled.given("loss")))
        if (count < 2 and has_loss) or queries.method_of(compiled.model.cls, "train_step"):
            continue
        for given in filter(None, map(compiled.argument, ("metrics", "weighted_metrics"))) if has_loss else ():
            listed, node = given.value, given.node.value if given.node else None
            if (
                type(listed) is Items
                and len(listed.items or ()) == count
                and all(map(keras_models.is_metric, listed.items or ()))
            ):
                is_fresh = type(node) is nodes.Display or not any(type(it) is Instance for it in leaves(listed))
                yield difference(
                    call,
                    "Keras 3 gives each output one of these metrics, where Keras 2 gave each output all",
                    "repeat the list for each output",
                    edits.surround(call.module, node, "[", f" for _ in range({count})]") if node and is_fresh else (),
                    "each output has every metric again, as in Keras 2",
                    at=node,
                )
        for cause, message in () if compiled.model in repaired else _changes(compiled):
            changes, caveat = compiled.followed_by(_PIECE), "the logs and the lists of results are those of Keras 2"
            yield difference(call, message, "log as Keras 2 did", changes, caveat, because=[(cause, "it shows there")])
            break


def _inner_metric(model: Instance) -> Instance | None:
    if queries.defines(model.cls, "metrics", "train_step"):
        return None
    inner = [it for it in keras_models.parts_of(model)[1:] if it.cls and it.role == "model"]
    held = (
        leaf
        for it in inner
        if not queries.method_of(it.cls, "train_step")
        for value in it.store.values()
        for leaf in leaves(value)
    )
    return next((it for it in held if type(it) is Instance and it.role == "metric"), None)


def _changes(compiled: Compilation) -> Iterator[tuple[Call, str]]:
    losses, given = compiled.given("loss"), compiled.argument("loss")
    is_each = len(losses) > 1 or (given and type(given.value) is Table and ANY_KEY not in given.value.store)
    for run in (it for it in compiled.runs if keras_state.STEPS[it.method] != "predict_step"):
        is_listed = (
            run.method != "fit" and not queries.is_whole_statement(run) and not run.argument(None, "return_dict")
        )
        if is_listed and compiled.metrics and not _is_sorted(compiled):
            yield run, "Keras 3 lists the metrics of the outputs by name, where Keras 2 went output by output"
        if all(map(is_none, losses)):
            is_own = any(
                queries.method_of(compiled.model.cls, it) for it in ("compute_loss", keras_state.STEPS[run.method])
            )
            if _has_short_batch(run) and not is_own and not run.argument(1, "y"):
                yield (
                    run,
                    "Keras 3 weighs a short last batch less in the logged loss, and Keras 2 did not without targets",
                )
        elif _has_short_batch(run):
            yield run, "Keras 3 counts a short last batch as a whole one in the logged loss of each output"
        if is_each and sum(not is_none(it) for it in losses) == 1:
            yield run, "Keras 3 does not log the only loss under the name of its output"


def _is_sorted(compiled: Compilation) -> bool:
    model, given = compiled.model, compiled.argument("metrics")
    last = [next(keras_models.backwards(model, it), None) for it in leaves(keras_models.result_of(model))]
    names = [constant(it.created.value(None, "name"), "") if it and it.created else "" for it in last]
    metrics = given.value if given else UNKNOWN
    if type(metrics) is Table:
        groups = [metrics.store[name] for name in names if name in metrics.store]
        names = [name for name in names if name in metrics.store]
    else:
        groups = list(metrics.items or ()) if type(metrics) is Items else []
    lists = [[constant(it) for it in leaves(group)] for group in groups]
    is_each_sorted = all(len(it) < 2 or (None not in it and it == sorted(it)) for it in lists)
    return bool(groups) and is_each_sorted and names == sorted(names)


def _has_short_batch(run: Call) -> bool:
    data = run.first()
    while type(data) is Dataset and data.step:
        if data.step.method == "batch":
            return not truth(data.step.value(1, "drop_remainder") or FALSE)
        data = data.previous or UNKNOWN
    if "on_batch" in run.method or not (feeds.has_arrays(run) or run.argument(2, "batch_size")):
        return False
    count = feeds.count_of_batches(run)
    return count is None or (count > 1 and count % 1 > 0)
