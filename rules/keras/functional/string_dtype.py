"""A dtype is used as a tf.DType, but Keras 3 gives a string.

The dtype of a KerasTensor or of a layer's weight is now a string such as `"float32"`. It has no `base_dtype`,
`is_integer` or `name`, is never the same object as `tf.float32`, and is not found in a dict whose keys are dtypes.

The fix converts it with `tf.as_dtype`, which leaves a real dtype as it is.

## Example

```python
import tensorflow as tf

ids = tf.keras.Input((4,), dtype="int32")
is_discrete = ids.dtype.is_integer
```

## Fixed

```python
import tensorflow as tf

ids = tf.keras.Input((4,), dtype="int32")
is_discrete = tf.as_dtype(ids.dtype).is_integer
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import AttributeRead, Fact, Facts, Indexing, Operation
from tfmigrate.analysis.domain.values import DType, Symbol, Table, Value, option, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import ANY_VALUE, Extent, Fix
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.guards import Guard
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_ONLY_ON_DTYPE = frozenset(
    "base_dtype real_dtype name size min max limits as_numpy_dtype as_datatype_enum is_floating is_integer is_bool"
    " is_complex is_unsigned is_quantized is_numeric is_numpy_compatible is_compatible_with".split()
)


@rule(
    "TFM104",
    "string-dtype",
    keras=(3,),
    guard=Guard.API,
    raises=[AttributeError],
    errors=[
        r"(?s)\.(base_dtype|is_floating|is_integer|as_numpy_dtype)\b.*'str' object has no attribute '\1'",
        "'str' object has no attribute '(is_floating|is_integer|as_numpy_dtype)'",
    ],
    hints=["'str' object has no attribute 'base_dtype'"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for read in facts.of(AttributeRead):
        if type(read.base) is DType and read.name in _ONLY_ON_DTYPE and type(read.node) is nodes.Attribute:
            # Other things have these too, and the same line may be given those.
            if read.name not in ("name", "size", "min", "max") or read.module.index.name_of(read.node.base).endswith(
                "dtype"
            ):
                yield from _report(read, read.base, read.node.base, f"has no {read.name}")
    for operation in facts.of(Operation):
        left, right = operation.left, operation.right
        if operation.operator in ("is", "is not"):
            for side, other in ((left, right), (right, left)):
                if _is_tensorflow_dtype(other.value):
                    yield from _report(operation, side.value, side, "is never a tf.DType", is_silent=True)
        elif operation.operator in ("in", "not in") and _has_dtype_keys(right.value):
            yield from _report(operation, left.value, left, "is not found among tf.DType keys", is_silent=True)
    for indexing in facts.of(Indexing):
        if type(indexing.node) is nodes.Subscript and _has_dtype_keys(indexing.base):
            yield from _report(
                indexing, indexing.indices[0], indexing.node.indices[0], "is not found among tf.DType keys"
            )


def _is_tensorflow_dtype(value: Value) -> bool:
    return type(value) is Symbol and value.name.startswith("tf.")


def _has_dtype_keys(value: Value) -> bool:
    table = option(value, Table)
    return table is not None and _is_tensorflow_dtype(table.some_key)


def _report(fact: Fact, value: Value, where: Extent, fault: str, is_silent: bool = False) -> Iterator[Finding]:
    dtype = next((it for it in options(value) if type(it) is DType and it.is_string), None)
    if dtype:
        yield finding(
            fact,
            f"this dtype is a string in Keras 3, which {fault}",
            evidence=[dtype],
            is_silent=is_silent,
            fix=Fix(
                "convert it with tf.as_dtype",
                edits.surround(fact.module, where, f"{edits.TF}.as_dtype(", ")"),
                needs=ANY_VALUE,
            ),
        )
