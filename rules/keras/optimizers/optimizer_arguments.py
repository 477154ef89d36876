"""An optimizer is given `lr=` or `decay=`.

Keras 3 rejects `lr=`, and silently ignores `decay=`. The fix writes `learning_rate=`, and turns `decay` into the
`InverseTimeDecay` schedule that it stood for.

Both fixes are unsafe. Keras 2.11 to 2.15 ignored `lr=` on all but the legacy optimizers and trained at the default
rate, so the rate that the code names may be one that it never ran with. If the old run shows that,
`migrate` removes the argument instead. And callbacks cannot set a scheduled rate.

## Example

```python
from tensorflow import keras

optimizer = keras.optimizers.SGD(lr=0.1, decay=1e-4)
```

## Fixed

```python
from tensorflow import keras

optimizer = keras.optimizers.SGD(learning_rate=keras.optimizers.schedules.InverseTimeDecay(0.1, 1, 1e-4))
```
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain.facts import Argument, Call, Facts
from tfmigrate.analysis.domain.naming import RESTORED_OPTIMIZERS, role_of
from tfmigrate.analysis.domain.values import Const, Instance, constant, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.fixes.text import source
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_IGNORED = "Keras 2.11 to 2.15 ignored lr= here and trained at the default rate; now the given rate applies"
_REMOVED = "lr= is gone: the old run ignored it, and trained at the default rate"
_SCHEDULED = "callbacks such as ReduceLROnPlateau cannot set a scheduled rate"


@rule(
    "TFM130",
    "optimizer-arguments",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=[r"Argument\(s\) not recognized: \{'lr'", "`decay` is no longer supported"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for name, call in queries.functions(facts, "keras.optimizers."):
        if role_of(name) != "optimizer" or name.endswith("Optimizer") or name.startswith(RESTORED_OPTIMIZERS):
            continue
        is_legacy = ".legacy." in name
        if rate := call.argument(None, "lr"):
            site, written = queries.where_written(call, rate)
            changes = _renamed(site, written, is_legacy)
            fix = Fix("write learning_rate=", changes, None if is_legacy else _IGNORED, not is_legacy)
            if not is_legacy and written.node and site.syntax:
                removal = tuple(edits.remove_arguments(site.module, site.syntax, [written.node]))
                fix = replace(fix, alternative=Fix("remove it", removal, _REMOVED, is_unsafe=True))
            message = "an optimizer takes no lr= in Keras 3"
            yield finding(site, message, at=written.node, fix=fix if changes else None, advice=fix.title)
        decay = call.argument(None, "decay")
        if decay and decay.node and call.syntax and is_legacy and nodes.is_literal(decay.node.value, 0):
            fix = Fix("remove it", tuple(edits.remove_arguments(call.module, call.syntax, [decay.node])))
            yield finding(call, "only legacy optimizers take decay=", at=decay.node, fix=fix)
        elif decay and constant(decay.value) != 0 and not is_legacy:  # the ports of TFM131 take it
            changes = () if rate else _scheduled(call, name, decay)
            fix = Fix("use an InverseTimeDecay schedule", changes, _SCHEDULED, is_unsafe=True)
            yield finding(
                call,
                "Keras 3 ignores decay=, so the learning rate stays constant",
                at=decay.node,
                is_silent=True,
                # With lr= there, this waits for the round in which it has been renamed.
                fix=fix if changes or (rate and rate.node and decay.node) else None,
                advice="pass learning_rate=keras.optimizers.schedules.InverseTimeDecay(rate, 1, decay)",
            )


def _renamed(call: Call, rate: Argument, is_legacy: bool) -> tuple[Edit, ...]:
    if call.argument(0, "learning_rate"):
        if is_legacy or not rate.node or not call.syntax:
            return ()
        return tuple(edits.remove_arguments(call.module, call.syntax, [rate.node]))
    if rate.node:
        return (edits.replace(call.module, queries.keyword_in(rate.node), "learning_rate"),)
    value = rate.value
    if type(value) is not Const or not value.module or not value.node:
        return ()
    # It comes in a dict of options. That is edited only if nothing else names the key.
    module, holder = value.module, value.module.index.parent(value.node)
    mentions = module.index.texts()["lr"]
    if type(holder) is nodes.DictDisplay and mentions == 1 and value.node in holder.values:
        key = holder.keys[holder.values.index(value.node)]
        if type(key) is nodes.Literal and key.value == "lr":
            return (edits.respell(module, key, "lr", "learning_rate"),)
    if type(holder) is nodes.Argument and holder.keyword == "lr" and not mentions:
        maker = module.index.parent(holder)
        if type(maker) is nodes.Call and module.index.path_of(maker.function) in ("dict", "functools.partial"):
            return (edits.replace(module, queries.keyword_in(holder), "learning_rate"),)
    return ()


def _scheduled(call: Call, name: str, decay: Argument) -> tuple[Edit, ...]:
    module, rate = call.module, call.argument(0, "learning_rate")
    if not call.syntax or not decay.node or (call.is_open and not rate):
        return ()
    schedule, factor = f"{edits.KERAS}.optimizers.schedules.InverseTimeDecay", source(module, decay.node.value)
    if rate is None:
        default = 0.01 if name.endswith("SGD") else 0.001
        return (edits.replace(module, decay.node, f"learning_rate={schedule}({default}, 1, {factor})"),)
    if rate.node is None or any(type(it) is Instance for it in options(rate.value)):
        return ()
    scheduled = edits.replace(module, rate.node.value, f"{schedule}({source(module, rate.node.value)}, 1, {factor})")
    return (scheduled, *edits.remove_arguments(module, call.syntax, [decay.node]))
