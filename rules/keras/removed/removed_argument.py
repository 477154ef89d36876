"""A Keras function or class is given a keyword that Keras 3 rejects.

Among them are `workers=` of `fit`, `fused=` of `BatchNormalization`, `kernel_initializer=` of depthwise and separable
convolutions (which Keras 2 ignored), `time_major=` of recurrent layers and `alpha=` of `activations.relu`.

The fix drops a keyword that has no effect on results, and respells one that was renamed. Where the value mattered, as
in `time_major=True`, the finding says what to do by hand.

## Example

```python
from tensorflow import keras

norm = keras.layers.BatchNormalization(momentum=0.9, fused=True)
```

## Fixed

```python
from tensorflow import keras

norm = keras.layers.BatchNormalization(momentum=0.9)
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from tfmigrate.analysis.domain.facts import Argument, Call, Facts
from tfmigrate.analysis.domain.values import Const
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.fixes.text import source
from tfmigrate.knowledge import tables
from tfmigrate.knowledge.tables import RemovedArguments
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, Finding, finding, veto
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import signatures


def _is_rejected_in(error: str) -> bool:
    keywords = re.findall(r"[( ]got an unexpected keyword argument '(\w+)'", error)
    for given in re.findall(r"(?:Unrecognized keyword arguments passed to \w+|not recognized): \{(.*)", error):
        keywords += re.findall(r"'(?!batch_)(\w+)':", given)  # a layer's batch_size= is TFM156's
    return not _entries().keys().isdisjoint(keywords) and bool(
        re.search(r"[Kk]eras|TensorFlowTrainer|passed to", error)
    )


@rule(
    "TFM150",
    "removed-argument",
    keras=(3,),
    guard=Guard.API,
    raises=[TypeError, ValueError],
    errors=[_is_rejected_in, r"ModelCheckpoint.__init__\(\) got an unexpected keyword argument '(?!period)"],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    for name, call in signatures.named_calls(facts):
        for argument in call.arguments:
            lenient = [it for it in _lenient() if it.was_ignored(argument.keyword) and re.fullmatch(it.of, name)]
            if argument.keyword not in _entries() and not lenient:
                continue
            entries = (*lenient, *_entries().get(argument.keyword or "", ()))
            entry = next((it for it in entries if re.fullmatch(it.of, name)), None)
            site, written = queries.where_written(call, argument)
            at = written.node or site.node
            if entry:
                yield finding(
                    site,
                    f"{name.rpartition('.')[2]} takes no {argument.keyword}= in Keras 3",
                    at=at,
                    fix=None if site.is_indirect and not site.method else _fix(site, written, entry),
                    advice=entry.advice,
                )
            elif signatures.has_variable_callee(call, name):
                yield veto(site, "the line also calls something that takes this argument", at)


@cache
def _entries() -> dict[str, list[RemovedArguments]]:
    by_keyword: dict[str, list[RemovedArguments]] = {}
    for entry in tables.keras_arguments().removed:
        for keyword in entry.keywords:
            by_keyword.setdefault(keyword, []).append(entry)
    return by_keyword


@cache
def _lenient() -> list[RemovedArguments]:
    return [it for it in tables.keras_arguments().removed if it.known]


def _is_droppable(argument: Argument, entry: RemovedArguments) -> bool:
    is_default = type(argument.value) is Const and repr(argument.value.value) == entry.unless.get(
        argument.keyword or ""
    )
    return is_default or entry.was_ignored(argument.keyword)


def _fix(call: Call, argument: Argument, entry: RemovedArguments) -> Fix | None:
    module, syntax, node, keyword = call.module, call.syntax, argument.node, argument.keyword or ""
    if syntax is None:
        return None
    if _is_droppable(argument, entry):
        # All at once, since the edits for neighbouring arguments would overlap.
        dropped = [it for it in call.arguments if _is_droppable(it, entry) and bool(it.node) == bool(node)]
        changes = (
            edits.remove_arguments(module, syntax, [it.node for it in dropped if it.node])
            if node
            else _filtered(call, syntax, entry)
        )
        return Fix("remove it", tuple(changes), entry.caveat) if changes else None
    if node is None:
        return None
    if renamed := entry.rename.get(keyword):
        return Fix(f"write {renamed}=", (edits.replace(module, queries.keyword_in(node), renamed),))
    position = entry.by_position.get(keyword)
    if position == syntax.arguments.index(node) == len(call.positional):
        return Fix("pass it by position", tuple(edits.drop_keyword(module, node)))
    if keyword in entry.result_type:
        cast = edits.insert(module, syntax.end, f".astype({source(module, node.value)})")
        return Fix("cast the result", (*edits.remove_arguments(module, syntax, [node]), cast))
    return None


def _filtered(call: Call, syntax: nodes.Call, entry: RemovedArguments) -> list[Edit]:
    """Leave the keywords out of a `**` mapping, which other calls may need whole."""
    spread = [argument.value for argument in syntax.arguments if argument.star == "**"]
    dropped = [keyword for keyword in sorted(entry.drop) if keyword in call.keywords]
    if len(spread) != 1 or not edits.is_atom(spread[0]) or not dropped:
        return []
    listed = ", ".join(f'"{keyword}"' for keyword in dropped)
    test = f"!= {listed}" if len(dropped) == 1 else f"not in ({listed})"
    return list(edits.surround(call.module, spread[0], "{key: value for key, value in ", f".items() if key {test}}}"))
