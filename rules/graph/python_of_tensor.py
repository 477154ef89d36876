"""Python or NumPy asks a symbolic tensor for its value.

In a graph a tensor has no value yet, so `int()`, `float()`, `len()`, `range()`, `.numpy()` and NumPy functions fail.
Keras 3 traces `call`, `Lambda`, losses and `train_step` without AutoGraph, so code that worked on Keras 2 now raises.
In `tf.function` and `Dataset.map`, AutoGraph turns `int(x)` into a tensor. That works by luck, and is a warning, until
the result is used as a number: `floats / n` raises, and `[1] * n` and `f"{n}"` are silently wrong.

The fix is the tensor form, with the casts that later uses need. A size needs no `int()`; anything else is cast, which
truncates as `int()` did. A loop over `range(tensor)` needs AutoGraph, and gets `@tf.function`. Where the value goes on
to other Python code there is no fix: run that code through `tf.py_function`.

## Example

```python
import tensorflow as tf


@tf.function
def column_means(batch):
    rows = int(tf.shape(batch)[0])
    return tf.reduce_sum(batch, axis=0) / rows
```

## Fixed

```python
import tensorflow as tf


@tf.function
def column_means(batch):
    rows = tf.shape(batch)[0]
    return tf.reduce_sum(batch, axis=0) / tf.cast(rows, batch.dtype)
```
"""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain.building import FROM_SYMBOLIC
from tfmigrate.analysis.domain.facts import AttributeRead, AttributeWrite, Call, Fact, Facts, Indexing, PythonUse
from tfmigrate.analysis.domain.naming import display_name
from tfmigrate.analysis.domain.shapes import Shape
from tfmigrate.analysis.domain.values import UNKNOWN, Kind, Range, Symbol, Tensor, Unknown, sure_tensors_in, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Fix, Generality, same_sort
from tfmigrate.fixes.text import dot_of, source
from tfmigrate.knowledge import numpy_functions
from tfmigrate.lint.findings import Companion, Finding, finding, site_link
from tfmigrate.lint.registry import OperatorNotAllowedInGraphError, rule
from tfmigrate.syntax import nodes

from ..shared.graph_code import is_really_symbolic
from . import _tensorflow_forms
from ._autograph import with_autograph
from ._number_uses import Use, uses_by_origin

_BY_HAND = "use TensorFlow ops here, or run this code through tf.py_function"
_ARRAY_MEMBERS = frozenset(
    "astype tolist item mean sum max min std var any all argmax argmin reshape flatten ravel squeeze copy T size "
    "transpose round clip dot decode".split()
)
_Results = Iterator[Finding | Companion]


@rule(
    "TFM202",
    "python-of-tensor",
    keras=(2, 3),
    raises=[OperatorNotAllowedInGraphError, NotImplementedError, AttributeError],
    errors=[
        "'SymbolicTensor' object cannot be interpreted as an integer",
        "'(Symbolic)?Tensor' object has no attribute 'numpy'",
        "len is not well defined for a symbolic Tensor",
        "Cannot convert a symbolic (tf\\.)?Tensor .* to a numpy array",
        r"(int|float)\(\) argument must be .*, not '(Symbolic)?Tensor'",
        r"(?s)\bint\(.*Expected int32, but got [\d.]+ of type 'float'",
        r"(?s)for \w+ in range\(.*Iterating over a symbolic",
    ],
)
def check(facts: Facts) -> _Results:
    found = [*_conversions(facts), *_library_calls(facts)]
    uses = uses_by_origin(facts) if found else {}
    for call, message, is_certain, fix in found:
        yield from _report(call, message, is_certain, fix, uses.get(call, []))
    yield from _ranges(facts)
    for call in facts.calls_to("builtins.int", "builtins.float"):
        if not call.context.is_graph and call.entry is None and type(call.first()) is Tensor:
            yield Companion(_rescued_link(call), None, "the line also runs eagerly, where it gives a Python number")


def _is_rescued(call: Call) -> bool:
    return call.name in ("builtins.int", "builtins.float") and call.context.autograph


def _rescued_link(call: Call) -> str:
    return "rescued " + site_link(call.module.path, (call.node.start, call.node.end))


def _conversions(facts: Facts) -> Iterator[tuple[Call, str, bool, Fix | None]]:
    """Each call, its message, whether it is sure to fail, and its fix."""
    for call in facts.calls_to("builtins.int", "builtins.float"):
        tensor, name = call.first(), call.name.removeprefix("builtins.")
        if type(tensor) is Tensor and is_really_symbolic(tensor) and type(call.result) is Tensor:
            if _is_rescued(call):
                yield (
                    call,
                    f"{name}() gives a tensor here, not a number, and only because of AutoGraph",
                    False,
                    _as_tensor(call, tensor),
                )
            else:
                unless = " unless its size is static" if tensor.is_readable is None else ""
                yield call, f"{name}() cannot read a symbolic tensor{unless}", not unless, _as_tensor(call, tensor)
    for call in facts.calls_to("builtins.len"):
        tensor = call.first()
        if (
            type(tensor) is Tensor
            and is_really_symbolic(tensor)
            and not tensor.may_be_nest
            and not call.context.autograph
        ):
            yield call, "len() is not defined for a symbolic tensor without AutoGraph", True, _length(call, tensor)
    for call in filter(_may_run_in_graph, facts.method_calls("numpy")):
        receiver = call.receiver
        marks = receiver.marks if type(receiver) is Unknown else frozenset()
        may_be_tensor = FROM_SYMBOLIC in marks or (marks and call.frame.function is call.entry)
        is_tensor = type(receiver) is Tensor and receiver.kind in (Kind.SYMBOLIC, Kind.VARIABLE)
        if call.context.is_graph and (is_tensor or may_be_tensor):
            yield call, "a tensor has no .numpy() in a graph", is_tensor, _without_numpy(call) if is_tensor else None


def _may_run_in_graph(call: Call) -> bool:
    """Not on a path for callers that pass an array or an eager tensor."""
    index = call.module.index
    asked = [index.words(test) for test, holds in index.conditions(call.node) if holds and type(test) is nodes.Call]
    return not any("isinstance" in words and words & {"ndarray", "EagerTensor"} for words in asked)


def _library_calls(facts: Facts) -> Iterator[tuple[Call, str, bool, Fix | None]]:
    for call in (*facts.calls_under("np.", "math."), *facts.calls_to("builtins.min", "builtins.max")):
        if (
            not call.context.is_graph
            or call.name in numpy_functions.NOT_ARRAYS - {"np.load"}
            or len(call.positional) < 2 * call.name.startswith("builtins.")
        ):
            continue
        symbolic = [tensor for tensor in sure_tensors_in(*call.values) if is_really_symbolic(tensor)]
        if call.name.startswith("math."):
            symbolic = [tensor for tensor in symbolic if not tensor.is_readable]
        # Without AutoGraph, an int() that may succeed gives a number.
        symbolic = [it for it in symbolic if not it.stands_for or it.is_readable is False or _is_rescued(it.stands_for)]
        if symbolic:
            assert type(call.callee) is Symbol
            is_direct = any(value is symbolic[0] for value in call.values) or not call.name.startswith("builtins.")
            is_sure = is_direct and (symbolic[0].is_readable is not None or not call.name.startswith("math."))
            is_sure &= (
                not symbolic[0].stands_for
                or _is_rescued(symbolic[0].stands_for)
                or symbolic[0].stands_for.statement is call.statement
            )
            if is_direct:
                yield (
                    call,
                    f"{display_name(call.callee)} cannot take a symbolic tensor",
                    is_sure,
                    _tensorflow_forms.rewrite(call),
                )


def _report(call: Call, message: str, is_certain: bool, fix: Fix | None, uses: list[Use]) -> _Results:
    context = call.context
    link = _rescued_link(call) if _is_rescued(call) else site_link(call.module.path, (call.node.start, call.node.end))
    yield finding(
        call,
        message,
        evidence=[context],
        is_certain=is_certain or call.name in ("builtins.int", "builtins.float"),
        may_work=not is_certain,
        rests_on_guess=not context.is_certain or (call.method == "numpy" and not is_certain),
        fix=_for_eager_runs(call, fix) or (_mapped_in_python(call) if is_certain and not fix else None),
        advice=_BY_HAND,
        link=link,
    )
    for use in uses:
        if not _is_rescued(call):
            # Steering Python is TFM204's to repair; code that may work today is better left alone.
            is_risky = use.repair == () and not is_certain
            yield Companion(link, None if is_risky else use.repair, f"its result {use.fault}", use.generality)
        elif use.is_certain:
            origin = call.frame.trail(
                call.node, f"AutoGraph makes {call.name.removeprefix('builtins.')}() give a tensor", context.trail
            )
            yield finding(
                use.fact,
                f"this is a tensor, not a number, and so it {use.fault}",
                at=use.where,
                evidence=[origin, context],
                edited=call,
                is_silent=use.is_silent,
                fix=Fix("use the tensor form", use.repair, generality=use.generality) if use.repair else None,
                advice=_BY_HAND,
                link=link,
            )
        elif use.repair and not use.is_silent:
            yield Companion(link, use.repair, generality=use.generality)


def _mapped_in_python(call: Call) -> Fix | None:
    step = call.context.mapped_by
    if step is None or step.method != "map" or step.argument(None, "map_func"):
        return None
    changes = edits.as_function(step.module, step.callee_node, edits.support("map_in_python"))
    caveat = "the step runs in Python, more slowly, and once more on the first element to learn what it returns"
    return Fix("run the mapped function through tf.py_function", changes, caveat, True) if changes else None


def _for_eager_runs(call: Call, fix: Fix | None) -> Fix | None:
    """Eagerly the call gives a tensor too once it is fixed. That will do, unless code counts on what it gave before."""
    if fix is None or call.syntax is None:
        return fix
    reads = call.frame.run.facts.where(AttributeRead, "frame", call.frame)
    if any(is_really_symbolic(it.base) and it.name in _ARRAY_MEMBERS for it in reads):
        return None
    handed_on = [call.frame.result or UNKNOWN, *(it.value for it in call.frame.run.facts.of(AttributeWrite))]
    if any(tensor.stands_for is call for tensor in tensors_in(*handed_on)):
        return fix
    function = call.syntax.function
    operands = [(it.node.value, it.value) for it in call.arguments if it.node and tensors_in(it.value)]
    if call.method and type(function) is nodes.Attribute:
        operands = [(function.base, call.receiver)]
    return replace(fix, needs=same_sort("the operand", *operands))


def _as_tensor(call: Call, tensor: Tensor) -> Fix | None:
    syntax = call.syntax
    if not syntax or len(syntax.arguments) != 1 or syntax.arguments[0].star:
        return None
    assert type(call.result) is Tensor
    dtype, inner = call.result.dtype, syntax.arguments[0].value
    # Only a size is sure to be an int32 for every caller.
    if tensor.dtype == dtype and (tensor.content is not None or tensor.stands_for):
        return Fix("use the tensor as it is", edits.unwrap(call.module, syntax, inner))
    function = "strings.to_number" if tensor.dtype == "string" else "cast"
    changes = (
        edits.replace(call.module, syntax.function, f"{TF}.{function}"),
        edits.add_argument(call.module, syntax, f"{TF}.{dtype}"),
    )
    return Fix("cast the tensor instead", changes, generality=Generality.WIDE)


def _length(call: Call, tensor: Tensor) -> Fix | None:
    syntax, module = call.syntax, call.module
    if not syntax or len(syntax.arguments) != 1:
        return None
    inner = syntax.arguments[0].value
    if tensor.shape.dim(0).static:
        if (
            type(tensor.content) is Shape
            and type(inner) is nodes.Call
            and tensor.producer
            and tensor.producer.name == "tf.shape"
            and len(inner.arguments) == 1
            and edits.is_atom(inner.arguments[0].value)
        ):
            return Fix(
                "use the static rank",
                (edits.replace(module, inner, f"{source(call.module, inner.arguments[0].value)}.shape"),),
            )
        if edits.is_atom(inner):
            return Fix(
                "use the static size", (edits.replace(module, syntax, f"{source(call.module, inner)}.shape[0]"),)
            )
    changes = (
        edits.replace(module, syntax.function, f"{TF}.shape"),
        edits.replace_between(module, syntax.end - 1, syntax.end, ")[0]"),
    )
    return Fix("use tf.shape", changes, generality=Generality.WIDE)


def _without_numpy(call: Call) -> Fix | None:
    syntax = call.syntax
    if not syntax or type(syntax.function) is not nodes.Attribute:
        return None
    dot = dot_of(call.module, syntax.function)
    if type(call.receiver) is Tensor and call.receiver.kind is Kind.VARIABLE:
        # A copy, because the variable may change before the value is used.
        changes = (
            edits.insert(call.module, syntax.start, f"{TF}.identity("),
            edits.replace_between(call.module, dot, syntax.end, ")"),
        )
        return Fix("read the variable as a tensor", changes)
    return Fix("use the tensor as it is", (edits.replace_between(call.module, dot, syntax.end, ""),))


def _ranges(facts: Facts) -> _Results:
    """`range(tensor)` works only as the subject of a `for` statement that AutoGraph converts."""
    counted = {use.value.call for use in facts.of(PythonUse) if type(use.value) is Range}
    for call in facts.calls_to("builtins.range"):
        result, context, statement = call.result, call.context, call.statement
        if type(result) is not Range or result.bound.stands_for or (context.autograph and call not in counted):
            continue
        is_sure = context.autograph or result.bound.is_readable is False
        is_loop = type(statement) is nodes.Loop and statement.subject is call.node
        yield finding(
            call,
            "range() cannot take a symbolic tensor "
            + ("outside a for statement" if context.autograph else "without AutoGraph"),
            evidence=[context],
            may_work=not is_sure,
            rests_on_guess=not context.is_certain,
            fix=with_autograph(
                call, (call.node_of(len(call.positional) > 1), call.value(len(call.positional) > 1) or UNKNOWN)
            )
            if is_loop and _can_be_graph_loop(facts, call, is_sure)
            else None,
            advice="use a static size such as x.shape[1], or tf.map_fn, or a for statement in a tf.function",
        )


def _can_be_graph_loop(facts: Facts, call: Call, is_sure: bool) -> bool:
    """A graph loop's counter cannot index a list. A loop that may work today must not collect in one either."""
    loop = call.statement

    def is_inside(fact: Fact) -> bool:
        return fact.frame is call.frame and loop.start <= fact.node.start < loop.end

    if any(is_inside(it) and type(it.base) is not Tensor for it in facts.of(Indexing)):
        return False
    return is_sure or not any(map(is_inside, facts.method_calls("append", "extend")))
