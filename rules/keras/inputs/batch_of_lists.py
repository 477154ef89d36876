"""A `Sequence` or generator gives a batch with a list in it.

Keras 3 takes several inputs or targets only in a tuple or a dict. The fix writes a tuple.

## Example

```python
from tensorflow import keras


class Pairs(keras.utils.Sequence):
    def __getitem__(self, index):
        return [self.left[index], self.right[index]], self.targets[index]
```

## Fixed

```python
from tensorflow import keras


class Pairs(keras.utils.Sequence):
    def __getitem__(self, index):
        return (self.left[index], self.right[index]), self.targets[index]
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain import keras_state
from tfmigrate.analysis.domain.facts import Facts, Result
from tfmigrate.analysis.domain.values import Const, Items, Python, leaves
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes


@rule(
    "TFM157",
    "batch-of-lists",
    keras=(3,),
    guard=Guard.API,
    raises=[TypeError, ValueError],
    errors=[
        "`output_signature` must contain objects that are subclass of `tf.TypeSpec` but found <class 'list'>",
        r"When passing a Python generator to a Keras model, the generator must return a tuple",
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    runs = list(queries.model_methods(facts, *keras_state.STEPS, "evaluate_generator", "predict_generator"))
    given = [it for run in runs for it in (run.first(), run.value(None, "validation_data")) if type(it) is Items]
    generators = {data.node for data in given if data.kind == "iterator" and type(data.node) is not nodes.Call}
    for result in facts.of(Result):
        function = result.frame.function
        is_batch = queries.library_of(result.frame.receiver).endswith((".Sequence", ".PyDataset"))
        is_yielded = generators and not generators.isdisjoint(result.module.index.around(result.node))
        if not is_yielded and not (is_batch and function and function.node.name == "__getitem__"):
            continue
        batch = result.value
        parts = (batch, *(batch.items or ())) if type(batch) is Items else ()
        if lists := [it for it in parts if type(it) is Items and it.kind == "list" and _holds_arrays(it)]:
            yield finding(
                result,
                "Keras 3 takes no list in a batch",
                is_certain=all(it.items is not None for it in lists),
                rests_on_guess=False,
                fix=Fix("make it a tuple", _as_tuples(result, lists), needs=ANY_VALUE),
            )


def _holds_arrays(listed: Items) -> bool:
    return not any(type(it) in (Const, Python) for it in leaves(listed))


def _as_tuples(result: Result, lists: list[Items]) -> tuple[Edit, ...]:
    module, node = result.module, result.node
    written = [node, *node.items] if type(node) is nodes.Display else []
    displays = [it for it in written if type(it) is nodes.Display and it.kind == "list"]
    if len(displays) < len(lists):
        is_bare = type(node) is nodes.Display and node.kind == "tuple" and node.start == node.items[0].start
        return edits.surround(module, node, f"{edits.support('as_tuples')}({'(' * is_bare}", ")" * (1 + is_bare))
    return tuple(edit for it in displays for edit in edits.list_to_tuple(module, it))
