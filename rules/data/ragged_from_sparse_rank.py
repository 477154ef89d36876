"""`RaggedTensor.from_sparse` is given a sparse tensor whose rank is not 2.

It takes rank 2 only. One parsed example has rank 1, and batching adds an axis, so the same code may work before
`batch` and fail after it.

The fix keeps the rank, for any batch size: it merges the outer axes, converts, and splits them again, which keeps empty
rows and real zeros. There is no ragged tensor of rank 1, so there it takes the values. Batched sequence examples are
parsed with a `RaggedFeature` instead, since their sparse form cannot tell padding from empty rows.

## Example

```python
import tensorflow as tf

ids = tf.SparseTensor([[0], [1]], [4, 7], [2])
row = tf.RaggedTensor.from_sparse(ids)
```

## Fixed

```python
import tensorflow as tf

ids = tf.SparseTensor([[0], [1]], [4, 7], [2])
row = ids.values
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import AttributeRead, Call, Facts
from tfmigrate.analysis.domain.values import Instance, Tensor, leaves, options, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix, Generality
from tfmigrate.fixes.text import source
from tfmigrate.lint.findings import Companion, Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

_CONVERSION = edits.support("ragged_from_sparse")


@rule("TFM302", "ragged-from-sparse-rank", keras=(2, 3), raises=[ValueError], errors=[r"rank\(st_input\) must be 2"])
def check(facts: Facts) -> Iterator[Finding | Companion]:
    calls = list(facts.calls_to("tf.RaggedTensor.from_sparse"))
    for call in calls:
        for sparse in options(call.value(0, "st_input") or call.result):
            if type(sparse) is Tensor and sparse.layout == "sparse" and sparse.rank not in (None, 2):
                yield finding(
                    call,
                    f"from_sparse takes rank 2, but this tensor has rank {sparse.rank}",
                    evidence=[sparse.trail, call.first()],
                    fix=_fix(facts, call, sparse),
                    advice="parse the feature with tf.io.RaggedFeature",
                )


def _fix(facts: Facts, call: Call, sparse: Tensor) -> Fix | None:
    syntax, module, given = call.syntax, call.module, call.argument(0, "st_input")
    parser = next(
        (mark for mark in sparse.marks if type(mark) is Call and mark.name == "tf.io.parse_sequence_example"), None
    )
    is_handed_to_map = not syntax and module.index.name_of(module.index.at(call.node)) == "from_sparse"
    if is_handed_to_map and not parser:
        return _converting(edits.replace(module, call.node, _CONVERSION))
    if not syntax or not given or not given.node or given is not call.arguments[0]:
        return None
    inner = given.node.value
    if parser:
        return _ragged_feature(facts, call, syntax, inner, sparse, parser)
    # A function's other callers may bring other ranks.
    is_local = call.frame.function is None or (
        sparse.producer is not None and sparse.producer.frame is call.frame and "single" in sparse.producer.name
    )
    converted = _converting(
        edits.replace(module, syntax.function, _CONVERSION), *edits.drop_keyword(module, given.node)
    )
    if sparse.rank == 1 and is_local and edits.is_atom(inner):
        changes = (*edits.unwrap(module, syntax, inner), edits.insert(module, syntax.end, ".values"))
        return Fix("take its values", changes, otherwise=converted)
    return converted


def _converting(*changes: Edit) -> Fix:
    return Fix("convert it, keeping its rank", changes, generality=Generality.WIDE, needs=ANY_VALUE)


def _ragged_feature(
    facts: Facts, call: Call, syntax: nodes.Call, inner: nodes.Expression, sparse: Tensor, parser: Call
) -> Fix | None:
    """Parse the feature as ragged, if this conversion is all that its declaration and its value are used for."""
    feature = next((mark for mark in sparse.marks if type(mark) is Call and mark.name.endswith("VarLenFeature")), None)
    if not feature or not feature.syntax or sparse.producer is not parser:
        return None
    for other in facts.of(Call):
        declares = any(
            type(leaf) is Instance and leaf.created is feature for value in other.values for leaf in leaves(value)
        )
        if (declares and other.node is not parser.node) or (sparse in tensors_in(*other.values) and other is not call):
            return None
    if facts.where(AttributeRead, "base", sparse):
        return None
    splits = call.argument(2, "row_splits_dtype")
    dtype = source(call.module, splits.node.value) if splits and splits.node else f"{TF}.int64"
    changes = (
        edits.replace(feature.module, feature.syntax.function, f"{TF}.io.RaggedFeature"),
        edits.add_argument(feature.module, feature.syntax, f"row_splits_dtype={dtype}"),
        *edits.unwrap(call.module, syntax, inner),
    )
    return Fix("parse it as a RaggedFeature", changes, generality=Generality.WIDE)
