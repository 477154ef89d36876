"""Rewrite a draw of Python or NumPy as the `tf.random` call with the same distribution."""

from __future__ import annotations

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Argument, Call
from tfmigrate.analysis.domain.values import Items, integer, is_none
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Fix
from tfmigrate.fixes.text import has_comment, source
from tfmigrate.knowledge.numpy_functions import draw_form

_SEEDS = "The numbers now follow tf.random.set_seed."
_SINGLE = "it assumes that the bounds are single numbers: for an array, NumPy draws once for each item"


def drawn_by_tensorflow(call: Call) -> Fix | None:
    form = draw_form(call.method or call.name)
    is_written = call.syntax and not call.is_open and all(it.node for it in call.arguments)
    if form is None or not is_written or has_comment(call.module, call.node):
        return None
    if form.parameters == ("*",):
        return _fix(call, f"random.{form.kind}([{', '.join(_text(call, it) for it in call.arguments)}])")
    given = {name: it for position, name in enumerate(form.parameters) if (it := call.argument(position, name))}
    if len(given) != len(call.arguments):
        return None
    given = {name: it for name, it in given.items() if not is_none(it.value)}
    size = given.pop("size", None)
    first, second, *_ = *(given.get(name) for name in form.parameters), None, None
    shape = _shape(call, size)
    if form.kind == "choice":
        return _choice(call, first, shape) if first else None
    ranks = {tensors.shape_of(it.value).rank for it in given.values()}
    if any(ranks) or any(abs(integer(it.value) or 0) >= 2**31 - 1 for it in given.values()):
        return None
    if form.kind in ("uniform", "normal"):
        text = f"{form.kind}({shape}" + f", {_text(call, first, '0')}, {_text(call, second, '1')}" * bool(given) + ")"
    else:
        low, high = (_text(call, first), _text(call, second)) if second else ("0", _text(call, first))
        if form.kind == "closed":
            is_atom = second and second.node and edits.is_atom(second.node.value)
            high = str(int(high) + 1) if high.isdigit() else f"{high} + 1" if is_atom else f"({high}) + 1"
        text = f"uniform({shape}, {low}, {high}, {TF}.int32)"
    return _fix(call, f"random.{text}", may_be_array=None in ranks and "size" in form.parameters and not size)


def _fix(call: Call, text: str, may_be_array: bool = False) -> Fix:
    change = edits.replace(call.module, call.node, f"{TF}.{text}")
    return Fix("draw it with tf.random", (change,), _SINGLE if may_be_array else _SEEDS, may_be_array)


def _text(call: Call, argument: Argument | None, default: str = "") -> str:
    return source(call.module, argument.node.value) if argument and argument.node else default


def _shape(call: Call, size: Argument | None) -> str:
    text, rank = _text(call, size), tensors.shape_of(size.value).rank if size else 0
    return f"[{text}]" if rank == 0 else text if rank or _is_shape(size) else f"{TF}.reshape({text}, [-1])"


def _is_shape(size: Argument | None) -> bool:
    return bool(size and size.node and getattr(size.node.value, "name", "") == "shape")


def _choice(call: Call, choices: Argument, shape: str) -> Fix | None:
    value, listed = choices.value, _text(call, choices)
    if type(value) is not Items or not value.items or tensors.dtype_of(value) in (None, "string"):
        return None
    if not choices.node or not edits.is_pure(choices.node):
        return None
    count = len(value.items) if value.node is choices.node.value else f"len({listed})"
    return _fix(call, f"gather({listed}, {TF}.random.uniform({shape}, 0, {count}, {TF}.int32))")
