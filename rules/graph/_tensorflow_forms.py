"""Rewrite a NumPy or math call as the TensorFlow op that computes the same."""

from __future__ import annotations

from functools import cache

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.values import is_none
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Edit, Fix
from tfmigrate.knowledge import tables


@cache
def _forms() -> dict[str, list[str]]:
    return {name: form.split() for group, form in tables.numpy_forms().forms.items() for name in group.split()}


def has_form(name: str) -> bool:
    return name.startswith(("np.", "math.")) and name in _forms()


def rewrite(call: Call) -> Fix | None:
    syntax, module = call.syntax, call.module
    if call.name not in _forms() or not syntax or call.is_open or not all(it.node for it in call.arguments):
        return None
    op, *parameters = _forms()[call.name]
    changes = _adapt_arguments(call, parameters)
    operand = call.arguments[0].node
    if changes is None or operand is None:
        return None
    dtype = tensors.dtype_of(call.first())
    before = ""
    if call.name in tables.numpy_forms().widening and not tensors.is_float(dtype):
        is_wide = dtype in ("int32", "int64") and call.name in ("np.sum", "np.prod", "np.cumsum")
        if not is_wide:
            op, changes = f"experimental.numpy.{call.name.removeprefix('np.')}", []
    elif call.name.startswith("math.") or call.name in tables.numpy_forms().floating:
        if dtype and not tensors.is_float(dtype):
            changes += edits.surround(module, operand.value, f"{TF}.cast(", f", {TF}.float32)")
        if call.name in ("math.ceil", "math.floor"):
            before = f"{TF}.cast("
            changes.append(edits.replace_between(module, syntax.end - 1, syntax.end, f"), {TF}.int32)"))
    return Fix(f"use tf.{op}", (edits.replace(module, syntax.function, f"{before}{TF}.{op}"), *changes))


def _adapt_arguments(call: Call, parameters: list[str]) -> list[Edit] | None:
    """The edits that make the arguments fit the op, or None if they cannot."""
    assert call.syntax is not None
    positions = parameters.index("*") if "*" in parameters else len(parameters)
    changes: list[Edit] = []
    matched = 0
    for position, parameter in enumerate(parameters):
        names_, _, default = parameter.lstrip("!").partition(":")
        theirs, _, ours = names_.partition("=")
        argument = call.argument(position if position < positions else None, theirs)
        if argument and argument.node:
            matched += 1
            if is_none(argument.value) and (parameter.startswith("!") or theirs != "axis"):
                return None
            if argument.keyword and ours:
                changes.append(
                    edits.replace_between(call.module, argument.node.start, argument.node.start + len(theirs), ours)
                )
        elif default:
            changes.append(edits.add_argument(call.module, call.syntax, f"{theirs}={default}"))
        elif parameter.startswith("!") and not (
            theirs == "axis" and tensors.shape_of(call.first()).rank == 1 and call.name != "np.roll"
        ):
            return None
    return changes if matched == len(call.arguments) else None
