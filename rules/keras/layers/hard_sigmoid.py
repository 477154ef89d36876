"""`hard_sigmoid` is used, which Keras 3 defines differently.

It was `0.2 * x + 0.5` and is now `x / 6 + 0.5`, both clipped to [0, 1], so trained weights silently give other results.
It was also the default `recurrent_activation` of the `ConvLSTM` layers, which is now `sigmoid`.

The fix imports the old function. Code that was written for Keras 3 is not reported.

## Example

```python
from tensorflow import keras

gate = keras.layers.Dense(1, activation="hard_sigmoid")
```

## Fixed

```python
from tensorflow import keras

from op_layers import keras2_hard_sigmoid

gate = keras.layers.Dense(1, activation=keras2_hard_sigmoid)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Argument, Call, Fact, Facts, SymbolUse
from tfmigrate.analysis.domain.values import Const, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes
from tfmigrate.syntax.index import Index

_OLD_FUNCTION = edits.support("keras2_hard_sigmoid")
_FUNCTION = "keras.activations.hard_sigmoid"
_CHANGED = "hard_sigmoid has the slope 1/6 in Keras 3, where it had 0.2"
_TAKE_ONE_FIRST = ("keras.layers.Activation", "keras.activations.get")


@rule("TFM180", "hard-sigmoid", keras=(3,), guard=Guard.API, restores_keras2=True)
def check(facts: Facts) -> Iterator[Finding]:
    for name, call in queries.functions(facts, "keras.layers.", "keras.activations.get"):
        for index, argument in enumerate(call.arguments):
            is_first = index == 0 and name in _TAKE_ONE_FIRST
            if is_first or (argument.keyword or "").endswith("activation") or (index and not argument.keyword):
                yield from _check_argument(*queries.where_written(call, argument))
        if "ConvLSTM" in name and not call.argument(7, "recurrent_activation") and not call.is_open and call.syntax:
            added = edits.add_argument(call.module, call.syntax, f"recurrent_activation={_OLD_FUNCTION}")
            message = "recurrent_activation defaults to sigmoid in Keras 3, where it was hard_sigmoid"
            yield from _reported(call, message, call.node, [] if call.is_indirect else [added])
    for use in facts.of(SymbolUse):
        if use.symbol.name == _FUNCTION:
            if type(use.node) is not nodes.Alias:
                yield from _reported(use, _CHANGED, use.node, [edits.replace(use.module, use.node, _OLD_FUNCTION)])
            elif type(use.statement) is nodes.Import:
                for node, _ in use.module.index.references(use.statement.bound_name(use.node)) or ():
                    yield from _reported(use, _CHANGED, node, [edits.replace(use.module, node, _OLD_FUNCTION)])


def _check_argument(call: Call, argument: Argument) -> Iterator[Finding]:
    for value in options(argument.value):
        if type(value) is Const and value.value == "hard_sigmoid":
            module, node, changes = value.module, value.node, []
            if module and type(node) is nodes.Literal:
                is_direct = argument.node is not None and queries.covers(argument.node, node) and module is call.module
                if is_direct or not any(_needs_name(it.index) for it in (module, call.module)):
                    changes = [edits.replace(module, node, _OLD_FUNCTION)]
            yield from _reported(call, _CHANGED, argument.node or call.node, changes)


def _needs_name(index: Index) -> bool:
    """Code that compares the name, or looks it up, needs the string."""
    tests = [chain for chain in index.of(nodes.Chain) if chain.kind == "comparison"]
    keys = [key for table in index.of(nodes.DictDisplay) for key in table.keys if key]
    return any("hard_sigmoid" in index.strings(node).values() for node in (*tests, *keys))


def _reported(fact: Fact, message: str, at: nodes.Node, changes: list[Edit]) -> Iterator[Finding]:
    fix = Fix("use Keras 2's function", tuple(changes)) if changes else None
    advice = "pass a function that computes clip(0.2 * x + 0.5, 0, 1)"
    yield finding(fact, message, at=at, is_silent=True, fix=fix, advice=advice)
