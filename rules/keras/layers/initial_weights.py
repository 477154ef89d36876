"""A layer is given its initial values with `weights=`.

Keras 3 has that argument only on `Embedding`. The fix hands each array to a constant initializer. Where the
layer's weights are not known, as in a class of the project, it sets them when the layer is built.

## Example

```python
import numpy as np
from tensorflow import keras

layer = keras.layers.Dense(2, use_bias=False, weights=[np.eye(2)])
```

## Fixed

```python
import numpy as np
from tensorflow import keras

layer = keras.layers.Dense(2, use_bias=False, kernel_initializer=keras.initializers.Constant(np.eye(2)))
```
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Argument, Call, Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import TRUE, Class, Function, Items, is_none, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import gap_before, has_comment, next_code, next_token, source
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_SWITCHES = {"bias": "use_bias", "gamma": "scale", "beta": "center"}


@rule(
    "TFM155",
    "initial-weights",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=[r"Unrecognized keyword arguments passed to \w+: \{'weights'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in {it: None for it in facts.of(Call) for argument in it.arguments if argument.keyword == "weights"}:
        given = call.argument(None, "weights")
        layer = call.result if type(call.callee) is Class else call.receiver if call.method == "__init__" else None
        name = queries.library_of(layer) or call.name
        if not given or not name.startswith("keras.layers.") or name == "keras.layers.Embedding":
            continue
        if given.node and not (type(call.callee) is Class and _takes_them(call.callee)):
            yield finding(
                call,
                f"{name.rpartition('.')[2]} takes no weights= in Keras 3",
                at=given.node,
                fix=(type(call.callee) is not Class and _fix(call, name.rpartition(".")[2], given))
                or _once_built(call, given),
                advice="remove it, and call the layer's set_weights() once it is built",
            )


def _takes_them(cls: Class) -> bool:
    """Whether a constructor of the project's has a use for the argument, and does not just hand it on."""
    constructors = [method for it in cls.lineage if type(method := it.scope.store.get("__init__")) is Function]
    return bool(cls.library and cls.library.is_keras2) or any(
        "weights" in (*(it.name for it in method.node.parameters), *method.module.index.strings(method.node).values())
        for method in constructors
    )


def _fix(call: Call, layer: str, weights: Argument) -> Fix | None:
    module, syntax, node = call.module, call.syntax, weights.node
    if syntax is None or node is None or call.is_indirect:
        return None
    if type(node.value) is nodes.Literal:
        return Fix("remove it", tuple(edits.remove_arguments(module, syntax, [node])))
    names = _weight_names(call, layer)
    if not names or any(map(is_none, options(weights.value))):
        return None
    if type(weights.value) is Items and weights.value.items is not None and len(weights.value.items) != len(names):
        return None
    if type(node.value) is nodes.Display:
        arrays = [source(module, item) for item in node.value.items if type(item) is not nodes.Starred]
    elif edits.is_atom(node.value) and queries.is_repeatable(node.value):
        arrays = [f"{source(module, node.value)}[{index}]" for index in range(len(names))]
    else:
        return None
    if len(arrays) != len(names) or has_comment(module, node):
        return None
    added = [
        f"{it}_initializer={edits.KERAS}.initializers.Constant({array})"
        for it, array in zip(names, arrays, strict=True)
    ]
    replaced = [f"{it}_initializer" for it in names]
    if layer == "LSTM" and "bias" in names:  # which would add ones to the given bias
        added.append("unit_forget_bias=False")
        replaced.append("unit_forget_bias")
    separator = "," + gap_before(module, node.start)
    removed = edits.remove_arguments(module, syntax, [it for it in syntax.arguments if it.keyword in replaced])
    return Fix("use constant initializers", (edits.replace(module, node, separator.join(added)), *removed))


def _once_built(call: Call, weights: Argument) -> Fix | None:
    module, syntax, node = call.module, call.syntax, weights.node
    if syntax is None or node is None or call.method:
        return None
    removed = edits.remove_arguments(module, syntax, [node])
    given = source(module, nodes.Node(next_code(module, next_token(module, "=", node.start).end), node.end))
    return Fix("set them once it is built", (*removed, *edits.wrap(module, syntax, "with_weights", given)))


def _weight_names(call: Call, layer: str) -> list[str] | None:
    orders = tables.keras_arguments().weights
    names = next((order.split() for pattern, order in orders.items() if re.fullmatch(pattern, layer)), [])
    is_present = {it: truth(call.value(None, _SWITCHES.get(it, "")) or TRUE) for it in names}
    # Past the first two or three, positional arguments may be those switches.
    is_clear = None not in is_present.values() and len(call.positional) <= (3 if "Conv" in layer else 2)
    return [name for name in names if is_present[name]] if is_clear and not call.is_open else None
