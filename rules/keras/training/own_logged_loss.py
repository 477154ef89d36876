"""A custom `train_step` or `test_step` returns a loss that Keras 3 does not log.

Keras 3 gives every compiled model a tracker named `loss`, which only its own steps update. Where a step returns the
same keys as the trackers have, the trackers win, and the history silently holds 0. Callbacks then see a loss that never
improves. `compute_loss` no longer updates the tracker either. The fix updates it.

## Example

```python
from tensorflow import keras


class Scorer(keras.Model):
    def test_step(self, data):
        return {"loss": self(data)[0, 0]}
```

## Fixed

```python
from tensorflow import keras

from op_layers import logging_own_loss


class Scorer(keras.Model):
    @logging_own_loss
    def test_step(self, data):
        return {"loss": self(data)[0, 0]}
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts, Result
from tfmigrate.analysis.domain.values import ANY_KEY, Function, Instance, Table, constant, leaves
from tfmigrate.fixes import edits
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared.silent import difference

_PIECE = "logging_own_loss"
_CAVEAT = "the history holds the loss again, not 0, and callbacks act on it"


@rule("TFM149", "own-logged-loss", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for result in facts.of(Result):
        step, model, logs = result.frame.function, result.frame.receiver, result.value
        if not step or not step.node.name.endswith("_step") or type(model) is not Instance:
            continue
        if not queries.is_keras3(model, "model") or _has_own_tracker(model) or _updates_tracker(step):
            continue
        own = [call for call in facts.method_calls("compute_loss") if call.frame is result.frame and call.syntax]
        if type(logs) is Table and "loss" in logs.store and ANY_KEY not in logs.store:
            if _are_tracked(step, logs) and not queries.is_decorated(step, _PIECE):
                message = 'Keras 3 logs 0 in place of this "loss", from a tracker that the step never updates'
                decorated = [edits.decorate(step.module, step.node, _PIECE)]
                yield difference(
                    result, message, "update the tracker", decorated, _CAVEAT, is_certain=len(logs.store) == 1
                )
        elif own and own[0].syntax and type(member := own[0].syntax.function) is nodes.Attribute:
            if not queries.method_of(model.cls, "compute_loss"):
                changes = edits.as_function(step.module, member, edits.support("compute_loss"))
                message = "compute_loss() does not log the loss in Keras 3, so the history holds 0"
                yield difference(own[0], message, "log it too", changes, _CAVEAT)


def _has_own_tracker(model: Instance) -> bool:
    held = [it.created for value in model.store.values() for it in leaves(value) if type(it) is Instance and it.created]
    return bool(queries.method_of(model.cls, "metrics")) or any(constant(it.value(0, "name")) == "loss" for it in held)


def _updates_tracker(step: Function) -> bool:
    index = step.module.index
    tests = [it for it in index.of(nodes.Chain, step.node) if it.kind == "comparison"]
    is_sought = any("loss" in index.strings(it).values() for it in tests)
    return is_sought or not index.words(step.node).isdisjoint(
        {"_loss_tracker", "compiled_loss", "train_step", "test_step"}
    )


def _are_tracked(step: Function, logs: Table) -> bool:
    """Whether every other key may be a tracker's too. If one is not, Keras logs what the step returns."""
    return len(step.module.index.calls("result", within=step.node)) >= len(logs.store) - 1
