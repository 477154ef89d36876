"""Strings: their value where it is constant, else the parts that they are joined from."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Const, Python, Unknown, Value, constant
from tfmigrate.syntax import nodes

TEMPORARY_DIRECTORY = Python("str")
"""The part of a path that names a directory which exists, and has no file extension."""

_MOST_PARTS = 16
_NUMBER_FIELD = re.compile(r"%[-+ #0-9.]*[dif]|\{[^{}]*:[0-9.]*[df]\}")


def is_text(value: Value) -> bool:
    return (type(value) is Const and type(value.value) is str) or (type(value) is Python and value.type == "str")


def path_parts(value: Value) -> tuple[str, ...]:
    """The constant parts of a string that make it look like a file name or a scoped name."""
    if type(value) is Const:
        text = value.value
        return (text,) if type(text) is str and ("/" in text or "." in text) else ()
    parts = value.parts if type(value) is Python else ()
    return tuple([text for part in parts if type(part) is Const for text in path_parts(part)]) if parts else ()


def joined(frame: Frame, node: nodes.Node, parts: Sequence[Value]) -> Value:
    """A string made of parts. Each constant part still knows the literal that it came from."""
    if type(node) is nodes.Text and len(node.parts) == len(parts):
        parts = [formatted(_field_of(it), part) for it, part in zip(node.parts, parts, strict=True)]
    flat = [inner for part in parts for inner in (part.parts if type(part) is Python and part.parts else (part,))]
    if len(flat) > _MOST_PARTS:
        flat = [*flat[:2], UNKNOWN, *flat[-2:]]
    return Python("str", None, tuple(flat), frame.module, node)


def _field_of(part: nodes.Node) -> str:
    """An f-string's field, as `str.format` would have it."""
    specification = part.children[1:] if type(part) is nodes.Opaque else ()
    return "{:" + "".join(str(it.value) for it in specification if type(it) is nodes.Literal) + "}"


def formatted(field: str, value: Value) -> Value:
    """A field's format may show that it is a number."""
    return Python("int") if type(value) is Unknown and _NUMBER_FIELD.fullmatch(field) else value


def text_of(value: Value | None) -> str | None:
    """A string's value, if all its parts are constant."""
    if type(value) is Python and value.parts and all(type(part) is Const for part in value.parts):
        return "".join(str(constant(part)) for part in value.parts)
    return value.value if type(value) is Const and type(value.value) is str else None


def path(frame: Frame, node: nodes.Node, components: Sequence[Value]) -> Value:
    """A file path. One of `pathlib` is modelled as its text too."""
    return joined(frame, node, [part for value in components for part in (Const("/"), value)][1:])
