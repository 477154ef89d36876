"""A variable is created each time a function is traced.

A `tf.function` may create variables on its first trace only, and one that creates any is traced twice. So a
`tf.Variable`, or a layer with weights, that is made unconditionally inside it raises.

Eagerly, such a variable starts afresh in every call. Where it is only read and assigned, the fix makes it a plain
tensor, which does the same. A variable that should keep its value, or be trained, has to be created outside.

## Example

```python
import tensorflow as tf


@tf.function
def doubled(x):
    total = tf.Variable(0.0)
    total.assign_add(x)
    return 2 * total
```

## Fixed

```python
import tensorflow as tf


@tf.function
def doubled(x):
    total = tf.convert_to_tensor(0.0)
    total = total + x
    return 2 * total
```
"""

from __future__ import annotations

from collections.abc import Iterator

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.naming import WITH_WEIGHTS
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import Instance
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import ANY_VALUE, Edit, Fix
from tfmigrate.fixes.text import is_one_line
from tfmigrate.lint.findings import Finding, finding
from tfmigrate.lint.registry import rule
from tfmigrate.syntax import nodes

from ..shared.graph_code import enclosing_function, uses_of

_UPDATES = {"assign_add": "+", "assign_sub": "-"}


@rule(
    "TFM206",
    "variable-per-trace",
    keras=(2, 3),
    raises=[ValueError],
    errors=["tf.function only supports singleton tf.Variables", "tried to create variables on non-first call"],
)
def check(facts: Facts) -> Iterator[Finding]:
    for call in facts.calls_to("tf.Variable"):
        if _runs_on_every_trace(call):
            yield _finding(call, "a tf.Variable", _as_tensor(facts, call))
    for call in facts.of(Call):
        layer = call.callee
        if type(layer) is Instance and (made := layer.created) and made.name.startswith(WITH_WEIGHTS):
            if made.frame is call.frame and _runs_on_every_trace(made):
                yield _finding(made, "a layer with weights", None)


def _finding(call: Call, what: str, fix: Fix | None) -> Finding:
    return finding(
        call,
        f"{what} is created on every trace, which TensorFlow refuses",
        evidence=[call.context],
        is_certain=call.context.tracing is not None,
        rests_on_guess=not call.context.is_certain,
        fix=fix,
        advice="create it once, outside the traced function",
    )


def _runs_on_every_trace(call: Call) -> bool:
    """Whether no branch lies between the traced function's start and the call: one may be the guard of a cache."""
    context = call.context
    if not context.is_graph or context.is_conditional or not (context.tracing or context.in_keras) or context.mapped_by:
        return False
    frame: Frame | None = call.frame
    where: nodes.Node = call.node
    while frame and frame.function and frame.entered_in_graph:
        function = frame.function.node
        branches = (it for it in nodes.walk(function) if isinstance(it, nodes.If | nodes.Try | nodes.Conditional))
        if (
            function.decorators
            and not context.tracing
            or any(it.start <= where.start and (where.end <= it.end or _returns(it)) for it in branches)
        ):
            return False
        where, frame = frame.called_at or where, frame.caller
    return True


def _returns(node: nodes.Node) -> bool:
    return any(type(it) is nodes.Return for it in nodes.walk(node))


def _as_tensor(facts: Facts, call: Call) -> Fix | None:
    statement, syntax, module, scope = call.statement, call.syntax, call.module, enclosing_function(call)
    if (
        not syntax
        or type(statement) is not nodes.Assign
        or statement.value is not syntax
        or "GradientTape" in module.index.words(scope)
    ):
        return None
    target = statement.targets[0]
    if type(target) is not nodes.Name or len(statement.targets) > 1 or len(call.positional) != 1 or call.is_open:
        return None
    if not call.keywords.keys() <= {"dtype", "trainable", "name"}:
        return None
    name = target.id
    op_calls = {other.node for other in facts.calls_under("tf.")}
    unneeded = [argument for argument in syntax.arguments if argument.keyword == "trainable"]
    changes: list[Edit] = [
        edits.replace(module, syntax.function, f"{TF}.convert_to_tensor"),
        *edits.remove_arguments(module, syntax, unneeded),
    ]
    for node, parent, *outer in uses_of(call, name):
        if node is target:
            continue
        if any(type(it) is nodes.Function and it is not scope for it in outer) or type(parent) is nodes.Assign:
            return None  # another name or function may update it
        if type(parent) is nodes.Attribute and parent.name not in ("shape", "dtype"):
            update = _update(call, name, parent, outer)
            if update is None:
                return None
            changes += update
        elif (
            type(parent) is nodes.Subscript
            and type(outer[0]) is nodes.Attribute
            or (
                (user := next((it for it in outer if type(it) is nodes.Call), None))
                and type(parent) in (nodes.Argument, nodes.Display)
                and user not in op_calls
            )
        ):
            return None
    return Fix("make it a plain tensor", tuple(changes), needs=ANY_VALUE)


def _update(call: Call, name: str, method: nodes.Attribute, outer: list[nodes.Node]) -> list[Edit] | None:
    module, update = call.module, outer[0]
    if type(update) is not nodes.Call:
        return None
    if method.name in ("read_value", "value"):
        return [edits.replace(module, update, name)]
    if type(outer[1]) is not nodes.Evaluate or len(update.arguments) != 1 or update.arguments[0].keyword:
        return None
    operand = update.arguments[0].value
    if method.name == "assign":
        opening = f"{name} = {TF}.convert_to_tensor"
        return [edits.replace(module, method, opening), edits.add_argument(module, update, f"{name}.dtype")]
    if method.name not in _UPDATES:
        return None
    opening = f"{name} = {name} {_UPDATES[method.name]} "
    if (edits.is_atom(operand) or type(operand) is nodes.Literal) and is_one_line(module, update):
        return [
            edits.replace_between(module, update.start, operand.start, opening),
            edits.replace_between(module, operand.end, update.end, ""),
        ]
    return [edits.replace(module, method, opening), *edits.without_trailing_comma(module, update)]
