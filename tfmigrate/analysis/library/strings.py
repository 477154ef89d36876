"""Strings: their value where it is constant, else the parts that they are joined from."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfmigrate.analysis import conditions, iteration
from tfmigrate.analysis.facts import Call
from tfmigrate.analysis.library.handlers import handles
from tfmigrate.analysis.state import Frame
from tfmigrate.analysis.values import UNKNOWN, Const, Items, Python, Unknown, Value, constant
from tfmigrate.syntax import nodes

TEMPORARY_DIRECTORY = Python("str")
"""The part of a path that names a directory which exists, and has no file extension."""

_MOST_PARTS = 16
_LONGEST_FOLDED = 1000
_FOLDED_METHODS = frozenset(
    ("lower upper strip lstrip rstrip split rsplit partition startswith endswith replace").split()
)
_TEXT_METHODS = frozenset(("lower upper strip lstrip rstrip replace join title capitalize").split())
_PERCENT_FIELD = re.compile(r"%(?:\(\w+\))?[-+ #0-9.]*[a-zA-Z]")
_NUMBER_FIELD = re.compile(r"%[-+ #0-9.]*[dif]|\{[^{}]*:[0-9.]*[df]\}")
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}")


def is_text(value: Value) -> bool:
    return (type(value) is Const and type(value.value) is str) or (type(value) is Python and value.type == "str")


def joined(frame: Frame, node: nodes.Node, parts: Sequence[Value]) -> Value:
    """A string made of parts. Each constant part still knows the literal that it came from."""
    if type(node) is nodes.Text and len(node.parts) == len(parts):
        parts = [_formatted(frame.module.text(it), part) for it, part in zip(node.parts, parts, strict=True)]
    flat = [inner for part in parts for inner in (part.parts if type(part) is Python and part.parts else (part,))]
    if len(flat) > _MOST_PARTS:
        flat = [*flat[:2], UNKNOWN, *flat[-2:]]
    return Python("str", None, tuple(flat), frame.module, node)


def _formatted(field: str, value: Value) -> Value:
    """A field's format may show that it is a number."""
    return Python("int") if type(value) is Unknown and _NUMBER_FIELD.fullmatch(field) else value


def text_of(value: Value | None) -> str | None:
    """A string's value, if all its parts are constant."""
    if type(value) is Python and value.parts and all(type(part) is Const for part in value.parts):
        return "".join(str(constant(part)) for part in value.parts)
    return value.value if type(value) is Const and type(value.value) is str else None


def percent(frame: Frame, node: nodes.Node, template: Value, fields: Value) -> Value:
    return _filled(frame, node, template, _PERCENT_FIELD, fields.items or () if type(fields) is Items else (fields,))


def _filled(frame: Frame, node: nodes.Node, template: Value, field: re.Pattern[str], values: Sequence[Value]) -> Value:
    for value in values:
        conditions.note_use(frame, node, value, "format")
    if type(template) is not Const:
        return joined(frame, node, [UNKNOWN])
    pieces, fields = field.split(template.value), field.findall(template.value)
    is_plain = len(fields) == len(values) and all(found in ("%s", "%d", "{}") for found in fields)
    parts: list[Value] = []
    for index, piece in enumerate(pieces):
        parts += [Const(piece, template.module, template.node)] * bool(piece)
        if index < len(fields):
            parts.append(_formatted(fields[index], values[index] if is_plain else UNKNOWN))
    return joined(frame, node, parts)


def call_method(frame: Frame, call: Call, receiver: Const | Python) -> Value:
    name, text = call.method, text_of(receiver)
    if not is_text(receiver):
        return UNKNOWN
    if name in ("resolve", "absolute", "expanduser", "as_posix"):
        return receiver
    if name == "with_suffix":
        return joined(frame, call.node, [receiver if text and "." not in text else UNKNOWN, call.first()])
    if name == "joinpath":
        return path(frame, call.node, [receiver, *call.positional])
    if name == "format":
        return _filled(frame, call.node, receiver, _FORMAT_FIELD, call.values)
    arguments = [constant(value, UNKNOWN) for value in call.positional]
    keywords = {keyword: constant(value, UNKNOWN) for keyword, value in call.keywords.items()}
    if text is not None and name in _FOLDED_METHODS and UNKNOWN not in (*arguments, *keywords.values()):
        try:
            result = getattr(text, name)(*arguments, **keywords)
        except (TypeError, ValueError):
            return UNKNOWN
        if isinstance(result, list | tuple):
            return frame.run.items("list", [Const(part) for part in result])
        return Const(result) if len(str(result)) < _LONGEST_FOLDED else Python("str")
    if name == "join" and (items := iteration.contents_of(frame, call.first()).items):
        return joined(frame, call.node, [part for item in items for part in (receiver, item)][1:])
    return Python("str") if name in _TEXT_METHODS else UNKNOWN


@handles("builtins.str")
def _str(frame: Frame, call: Call) -> Value:
    conditions.note_use(frame, call.node, call.first(), "format")
    return joined(frame, call.node, [call.first()])


def path(frame: Frame, node: nodes.Node, components: Sequence[Value]) -> Value:
    """A file path. One of `pathlib` is modelled as its text too."""
    return joined(frame, node, [part for value in components for part in (Const("/"), value)][1:])


@handles("os.path.join", "tf.io.gfile.join", "pathlib.Path", "pathlib.PurePath")
def _path(frame: Frame, call: Call) -> Value:
    if call.name.startswith("pathlib") and not any(map(is_text, call.positional)):
        return UNKNOWN
    return path(frame, call.node, [*call.positional, UNKNOWN] if call.is_open else call.positional)


@handles("os.fspath", "os.path.abspath", "os.path.expanduser", "os.path.normpath", "os.path.realpath")
def _same_path(frame: Frame, call: Call) -> Value:
    return joined(frame, call.node, [call.first()])


@handles("tempfile.mkdtemp")
def _temporary_directory(frame: Frame, call: Call) -> Value:
    return joined(frame, call.node, [TEMPORARY_DIRECTORY])
