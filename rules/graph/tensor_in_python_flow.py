"""A symbolic tensor steers Python code: it is used as a bool, iterated or unpacked.

AutoGraph converts `if`, `while`, `for`, `and`, `or` and `not`, but Keras 3 traces `call`, `Lambda`, losses and
`train_step` without it. Unpacking, comprehensions and `assert` fail with or without AutoGraph.

The fix turns AutoGraph on for the function, or uses `tf.cond`, `tf.unstack` or `tf.debugging.Assert`. A function that
stores attributes, adds losses or raises in the branch is left for you, since a `tf.function` would change that.

## Example

```python
import tensorflow as tf


class Limit(tf.keras.layers.Layer):
    def call(self, x):
        if tf.reduce_max(x) > 1.0:
            x = x / tf.reduce_max(x)
        return x
```

## Fixed

```python
import tensorflow as tf


class Limit(tf.keras.layers.Layer):
    @tf.function
    def call(self, x):
        if tf.reduce_max(x) > 1.0:
            x = x / tf.reduce_max(x)
        return x
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Facts, PythonUse
from tfmigrate.analysis.domain.values import Tensor
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Edit, Fix, Generality, same_sort
from tfmigrate.fixes.text import has_comment, next_code, next_token, source
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import OperatorNotAllowedInGraphError, rule
from tfmigrate.syntax import nodes

from ..shared.graph_code import is_really_symbolic
from ._autograph import with_autograph

_CONVERTED = ("if", "while", "for", "ifexp", "logic")
_VERBS = {"for": "iterated", "comprehension": "iterated", "unpack": "unpacked"}


@rule(
    "TFM204",
    "tensor-in-python-flow",
    keras=(2, 3),
    raises=[OperatorNotAllowedInGraphError, NotImplementedError],
    errors=[r"[Uu]sing a (symbolic )?`tf.Tensor` as a Python `bool`", r"[Ii]terating over (a symbolic )?`tf.Tensor`"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for use in facts.of(PythonUse):
        tensor, context = use.value, use.context
        if type(tensor) is not Tensor or not is_really_symbolic(tensor) or tensor.may_be_nest or use.how == "format":
            continue
        # What int() and its kin give is TFM202's to judge.
        if (context.autograph and use.how in _CONVERTED) or (tensor.stands_for and not context.autograph):
            continue
        if tensor.layout != "dense" or not context.is_graph:
            continue
        condition = " without AutoGraph" if use.how in _CONVERTED else ""
        yield finding(
            use,
            f"a symbolic tensor cannot be {_VERBS.get(use.how, 'used as a bool')}{condition}",
            evidence=[context],
            # An assertion on one of several paths states what holds on that path, which the tensor may never take.
            is_certain=use.how != "assert" or not context.is_conditional,
            fix=_fix(use, tensor),
            advice="use tf.map_fn or tf.while_loop"
            if use.how in _VERBS
            else "use tf.cond, tf.where or a tf.debugging check",
        )


def _fix(use: PythonUse, tensor: Tensor) -> Fix | None:
    module, statement = use.module, use.statement
    if use.how == "assert" and type(statement) is nodes.Simple:
        opening = edits.replace_between(
            module, statement.start, next_code(module, statement.start + len("assert")), f"{TF}.debugging.Assert("
        )
        closing: tuple[Edit, ...] = (edits.insert(module, statement.end, ", [])"),)
        if len(statement.values) > 1:
            start = next_code(module, next_token(module, ",", statement.values[0].end).end)
            closing = edits.surround(module, nodes.Node(start, statement.end), "[", "])")
        is_caught = any("AssertionError" in it.index.words() for it in (module, use.frame.run.root))
        caveat = "it raises an InvalidArgumentError, which an `except AssertionError` does not catch"
        needs = same_sort("the condition", (use.node, tensor))
        return Fix(
            "use tf.debugging.Assert", (opening, *closing), caveat if is_caught else None, is_caught, needs=needs
        )
    if use.how in ("unpack", "comprehension"):
        is_source = (
            not (type(statement) is nodes.Loop and use.node is statement.target) and type(use.node) is not nodes.Display
        )
        if not is_source or (use.count is None and tensor.shape.dim(0).static is False):
            return None
        count = f", num={use.count}" if use.count and not tensor.shape.dim(0).value else ""
        return Fix(
            "split it with tf.unstack",
            edits.surround(module, use.node, f"{TF}.unstack(", f"{count})"),
            generality=Generality.WIDE if count else Generality.NARROW,
            needs=same_sort("it", (use.node, tensor)),
        )
    if use.how == "filter":
        return None
    return _with_cond(use) or with_autograph(use, (use.node, tensor))


def _with_cond(use: PythonUse) -> Fix | None:
    outer = use.module.index.parent(use.node)
    if type(outer) is not nodes.Conditional or outer.test is not use.node:
        return None
    parts = (outer.test, outer.body, outer.orelse)
    if type(outer.test) is nodes.Unary and outer.test.operator == "not":
        parts = (outer.test.operand, outer.orelse, outer.body)
    if has_comment(use.module, outer) or any(
        type(it) is nodes.Walrus
        or (type(it) is nodes.Chain and it.kind == "logical")
        or (type(it) is nodes.Unary and it.operator == "not")
        or (type(it) is nodes.Name and it.id == "super")
        for part in parts
        for it in nodes.walk(part)
    ):
        return None
    if type(outer.body) is nodes.Literal or type(outer.orelse) is nodes.Literal:
        return None  # a Python number would not take the other side's dtype
    test, body, orelse = (source(use.module, part) for part in parts)
    change = edits.replace(use.module, outer, f"{TF}.cond({test}, lambda: {body}, lambda: {orelse})")
    return Fix("use tf.cond", (change,), needs=same_sort("the condition", (use.node, use.value)))
