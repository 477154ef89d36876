"""A loss, metric, activation, regularizer or the like is named by a string that Keras 3 does not look up.

Keras 3 dropped some names, such as `"huber_loss"`, `"l1_l2"` and `"LeakyReLU"`. It does not find the names that a
project registers, either, and silently takes its own function where the project's has the same name. The fix writes
the name that both versions have, or the object.

## Example

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Dense(1, kernel_regularizer="l1_l2")])
model.compile("sgd", "huber_loss")
```

## Fixed

```python
from tensorflow import keras

model = keras.Sequential([keras.layers.Dense(1, kernel_regularizer=keras.regularizers.L1L2(0.01, 0.01))])
model.compile("sgd", "huber")
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Argument, Call, Facts
from tfmigrate.analysis.domain.values import Const, leaves
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Fix
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import differences

_OF_WEIGHTS = ("regularizer", "constraint", "initializer")
_REGISTERING = frozenset(
    {"get_custom_objects", "custom_object_scope", "CustomObjectScope", "register_keras_serializable"}
)


def _is_refused_in(error: str) -> bool:
    dropped = "|".join(name for names in tables.keras_differences().names.values() for name in names)
    return bool(re.search(rf"Could not interpret [\w ]+ identifier: (\w+>|({dropped})\b)", error))


@rule(
    "TFM159",
    "unknown-name",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=[_is_refused_in],
    hints=["Could not interpret (loss|activation function|constraint|initializer) identifier"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for kind, call, argument in _named(facts):
        for given in leaves(argument.value):
            if type(given) is not Const or type(name := given.value) is not str:
                continue
            # A name from further away may be one that the code picks out itself before it gets here.
            is_written_here = bool(argument.node and argument.node.value is given.node)
            if (is_written_here or kind not in _OF_WEIGHTS) and _is_registered(call, kind, name):
                is_silent = kind not in _OF_WEIGHTS and name in _own_names(kind)
                changes = edits.wrap(call.module, argument.node.value, "registered") if argument.node else ()
                yield finding(
                    call,
                    f'Keras 3 does not look "{name}" up among the registered objects',
                    at=argument.node,
                    is_silent=is_silent,
                    fix=Fix("look it up", changes, needs=ANY_VALUE) if changes else None,
                    advice="pass the object itself",
                )
            elif successor := tables.keras_differences().names.get(kind, {}).get(name):
                yield _renamed(call, argument, given, successor)


def _named(facts: Facts) -> Iterator[tuple[str, Call, Argument]]:
    for call in queries.model_methods(facts, "compile"):
        for position, keyword in ((0, "optimizer"), (1, "loss"), (None, "metrics"), (None, "weighted_metrics")):
            if given := call.argument(position, keyword):
                yield keyword.removeprefix("weighted_"), call, given
    for kind in _OF_WEIGHTS:
        for call in facts.calls_to(f"keras.{kind}s.get"):
            yield from ((kind, call, given) for given in call.arguments[:1])
    for name, call in queries.functions(facts, "keras.layers.", "keras.activations.get"):
        place = {"keras.layers.Activation": 0, "keras.activations.get": 0, "keras.layers.Dense": 1}.get(name)
        for given in call.arguments:
            kind = "activation" if given is call.argument(place) else (given.keyword or "").rpartition("_")[2]
            if kind in ("activation", *_OF_WEIGHTS) and not name.endswith("RandomFourierFeatures"):
                yield kind, *queries.where_written(call, given)


def _own_names(kind: str) -> frozenset[str]:
    public = tables.keras_public()
    if kind == "activation":
        return public.names_in("activations")
    return tables.keras_training().losses | public.names_in("losses") | public.names_in("metrics")


def _is_registered(call: Call, kind: str, name: str) -> bool:
    if kind in _OF_WEIGHTS:  # Keras knows each of its own under several spellings
        own = "".join(tables.keras_public().names_in(f"{kind}s")).lower()
        return name.lower() not in own and name.lower().replace("_", "") not in own
    if kind not in ("loss", "activation"):
        return False
    indexes = {call.module.index, call.frame.run.root.index}
    registering = [it for it in indexes if not _REGISTERING.isdisjoint(it.words())]
    if name not in _own_names(kind) and name not in tables.keras_differences().names[kind]:
        return bool(registering) or ">" in name
    updates = [(index, it) for index in registering for it in index.calls("update", "custom_object_scope")]
    return any(name in index.strings(it).values() and index.words(it) & _REGISTERING for index, it in updates)


def _renamed(call: Call, argument: Argument, given: Const, successor: str) -> Finding:
    is_advice, module, node = successor[0] not in '"{', given.module, given.node
    # An object may not stand where other code reads the string.
    is_free = successor[0] == '"' or (module is call.module and node and queries.covers(call.node, node))
    fix = None
    if module and type(node) is nodes.Literal and is_free and not is_advice:
        fix = Fix("write what it stood for", (edits.replace(module, node, differences.spelled(successor)),))
    advice = successor if is_advice else f"write {successor.format(keras='keras')}"
    return finding(call, f'Keras 3 does not know the name "{given.value}"', at=argument.node, fix=fix, advice=advice)
