"""Strings that are filled in with `%` or `format`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.strings import formatted, joined
from tfmigrate.analysis.domain.values import UNKNOWN, Const, Items, Value
from tfmigrate.analysis.interpreter import conditions
from tfmigrate.syntax import nodes

_PERCENT_FIELD = re.compile(r"%(?:\(\w+\))?[-+ #0-9.]*[a-zA-Z]")


def percent(frame: Frame, node: nodes.Node, template: Value, fields: Value) -> Value:
    return filled(frame, node, template, _PERCENT_FIELD, fields.items or () if type(fields) is Items else (fields,))


def filled(frame: Frame, node: nodes.Node, template: Value, field: re.Pattern[str], values: Sequence[Value]) -> Value:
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
            parts.append(formatted(fields[index], values[index] if is_plain else UNKNOWN))
    return joined(frame, node, parts)
