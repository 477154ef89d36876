"""An argument has a value that Keras 2 converted and Keras 3 rejects.

| Argument | Keras 2 took | The fix writes |
|---|---|---|
| `padding` of a pooling layer | `"SAME"` | `"same"` |
| `units`, `filters` | `width / 2` | `int(width / 2)` |
| `axis` of `BatchNormalization` | `[3]` | `3` |
| `output_shape` of `Lambda` | a list | a tuple |
| `learning_rate` | `1` | `1.0` |
| `reduction` of a loss | `Reduction.AUTO` | `Reduction.SUM_OVER_BATCH_SIZE` |
| `layers` of `Sequential` | one layer | a list |
| `steps_per_epoch` and other counts of steps | `np.ceil(n / 32)`, `n / 32` | `int(...)`, `math.ceil(...)` |
| `pool_size` of average pooling | none | `2` |
| `x` of `fit` | an iterator; a generator beside `class_weight` | a call through the support code |

[The list of differences](differences.md) has the rarer ones.

## Example

```python
from tensorflow import keras

pool = keras.layers.MaxPooling2D(padding="SAME")
```

## Fixed

```python
from tensorflow import keras

pool = keras.layers.MaxPooling2D(padding="same")
```
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Argument, Call, Facts, SymbolUse
from tfmigrate.analysis.domain.values import Const, Either, Items, Kind, Python, Tensor, constant, options, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.fixes.text import source
from tfmigrate.knowledge import tables
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ...shared import differences

Repair = tuple[str, tuple[Edit, ...]]
"""What is wrong, and the edits, if any can be made."""
_AUTO = "keras.losses.Reduction.AUTO"


def _padding(call: Call, argument: Argument) -> Repair | None:
    node, changes = argument.node.value if argument.node else None, tuple[Edit, ...]()
    if type(node) is nodes.Call and type(node.function) is nodes.Attribute and node.function.name == "upper":
        return "must be in lower case", (edits.replace(call.module, queries.name_in(node.function), "lower"),)
    if not any(type(it) is Const and str(it.value).lower() != it.value and it.value for it in options(argument.value)):
        return None
    if type(node) is nodes.Literal:
        changes = (edits.respell(call.module, node, str(node.value), str(node.value).lower()),)
    elif node:
        changes = edits.surround(call.module, node, *(("", ".lower()") if edits.is_atom(node) else ("(", ").lower()")))
    return "must be in lower case", changes


def _size(call: Call, argument: Argument) -> Repair | None:
    node = argument.node.value if argument.node else None
    is_quotient = type(node) is nodes.Chain and node.operators[-1] == "/"
    is_float = any(
        (type(it) is Python and it.type == "float") or type(constant(it)) is float for it in options(argument.value)
    )
    is_tensor = type(argument.value) is Tensor and argument.value.kind is Kind.EAGER
    if not is_quotient and not is_float and not is_tensor:
        return None
    return "must be an integer", edits.surround(call.module, node, "int(", ")") if node else ()


def _axis(call: Call, argument: Argument) -> Repair | None:
    if type(argument.value) is not Items:
        return None
    node = argument.node.value if argument.node else None
    if type(node) is nodes.Display and len(node.items) == 1:
        return "must be one integer", (edits.replace(call.module, node, source(call.module, node.items[0])),)
    return "must be one integer", ()


def _rate(call: Call, argument: Argument) -> Repair | None:
    if type(constant(argument.value)) is not int:
        return None
    node = argument.node.value if argument.node else None
    if type(node) is nodes.Literal:
        return "must be a float", (edits.replace(call.module, node, f"{node.value}.0"),)
    return "must be a float", edits.surround(call.module, node, "float(", ")") if node else ()


def _reduction(call: Call, argument: Argument) -> Repair | None:
    for value in options(argument.value):
        if type(value) is Const and value.value == "auto" and value.module and value.node:
            return 'cannot be "auto"', (edits.respell(value.module, value.node, "auto", "sum_over_batch_size"),)
    return None


def _output_shape(call: Call, argument: Argument) -> Repair | None:
    shape = argument.value
    if (
        type(shape) is not Items
        or shape.kind != "list"
        or not any(type(it) in (Const, Python) for it in shape.items or ())
    ):
        return None
    return "must be a tuple", edits.surround(call.module, argument.node.value, "tuple(", ")") if argument.node else ()


def _layers(call: Call, argument: Argument) -> Repair | None:
    if not queries.is_keras3(argument.value, *queries.LAYERS):
        return None
    return "must be a list", edits.surround(call.module, argument.node.value, "[", "]") if argument.node else ()


def _steps(call: Call, argument: Argument) -> Repair | None:
    node, index = argument.node.value if argument.node else None, call.module.index
    is_rounded = type(node) is nodes.Call and index.path_of(node.function) in (
        "numpy.ceil",
        "numpy.floor",
        "numpy.round",
    )
    if is_rounded and node:
        return "must be an integer", edits.surround(call.module, node, "int(", ")")
    is_array = any(it.kind is Kind.NUMPY and tensors.is_float(it.dtype) for it in tensors_in(argument.value))
    if not is_array and not _size(call, argument):
        return None
    # Keras 2 took a step for the fraction too.
    return "must be an integer", edits.surround(
        call.module, node, f"{edits.imported('math')}.ceil(", ")"
    ) if node else ()


_CHECKS: tuple[tuple[str, int | None, str, Callable[[Call, Argument], Repair | None]], ...] = (
    (r"layers\.(Max|Average|Avg)Pool(ing)?\dD", 2, "padding", _padding),
    (r"layers\.Dense", 0, "units", _size),
    (r"layers\.(Separable)?Conv(olution)?\dD(Transpose)?", 0, "filters", _size),
    (r"layers\.BatchNormalization", 0, "axis", _axis),
    (r"optimizers\.[A-Z]\w+", 0, "learning_rate", _rate),
    (r"losses\.[A-Z]\w+", None, "reduction", _reduction),
    (r"layers\.Lambda", 1, "output_shape", _output_shape),
    (r"Sequential", 0, "layers", _layers),
)
_CALLEES = re.compile("|".join(rf"(?P<{keyword}>keras\.{pattern})" for pattern, _, keyword, _ in _CHECKS))
_BY_KEYWORD = {keyword: (position, test) for _, position, keyword, test in _CHECKS}


@rule(
    "TFM154",
    "rejected-value",
    keras=(3,),
    guard=Guard.API,
    raises=[ValueError],
    errors=[
        "Argument `padding` must be either 'valid' or 'same'",
        "Expected `units` to be an integer",
        "Argument `learning_rate` should be float",
        "Invalid value for argument `reduction`",
        r"(?s)epoch_iterator\.py.*'(float|numpy.float64)' object cannot be interpreted as an integer",
        lambda error: any(re.search(it.error, error) for it in tables.keras_differences().refused if it.error),
    ],
)
def check(facts: Facts) -> Iterator[Finding]:
    for name, call in queries.functions(facts, "keras."):
        keyword = found.lastgroup if (found := _CALLEES.fullmatch(name)) else None
        if keyword is None:
            continue
        position, test = _BY_KEYWORD[keyword]
        given = call.argument(position, keyword)
        site, argument = queries.where_written(call, given) if given else (call, None)
        if argument and (repair := test(site, argument)):
            yield _finding(site, keyword, argument, repair)
    for call in queries.model_methods(facts, "fit", "evaluate", "predict"):
        for argument in call.arguments:
            if argument.keyword in ("steps", "steps_per_epoch", "validation_steps") and (
                repair := _steps(call, argument)
            ):
                yield _finding(call, argument.keyword, argument, repair)
    for row, call, shown, changes in differences.matches(facts, "refused"):
        yield finding(
            call,
            row.says,
            evidence=[shown.frame.trail(shown.node, "it follows from this")] if shown is not call else [],
            is_certain=not any(type(it) is Either for it in call.values),
            may_work=row.may_work,
            fix=Fix(row.advice, changes, row.caveat, bool(row.caveat)) if changes else None,
            advice=row.advice,
        )
    for use in facts.of(SymbolUse):
        if use.symbol.name == _AUTO and type(use.node) is nodes.Attribute:
            if type(use.module.index.parent(use.node)) is not nodes.Chain:
                change = edits.replace(use.module, queries.name_in(use.node), "SUM_OVER_BATCH_SIZE")
                yield finding(use, "reduction cannot be AUTO in Keras 3", fix=Fix("write what it stood for", (change,)))


def _finding(call: Call, keyword: str, argument: Argument, repair: Repair) -> Finding:
    problem, changes = repair
    return finding(
        call,
        f"{keyword} {problem} in Keras 3",
        at=argument.node,
        is_certain=type(argument.value) is not Either,
        fix=Fix("convert it as Keras 2 did", changes) if changes else None,
        advice="convert it before the call",
    )
