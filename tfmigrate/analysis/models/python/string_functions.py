"""Methods of strings, and the functions that make strings and paths."""

from __future__ import annotations

import re

from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.strings import TEMPORARY_DIRECTORY, is_text, joined, path, text_of
from tfmigrate.analysis.domain.values import UNKNOWN, Const, Python, Value, constant
from tfmigrate.analysis.interpreter import conditions, iteration
from tfmigrate.analysis.interpreter.formatting import filled
from tfmigrate.analysis.models.handlers import handles

_LONGEST_FOLDED = 1000
_FOLDED_METHODS = frozenset(
    ("lower upper strip lstrip rstrip split rsplit partition startswith endswith replace").split()
)
_TEXT_METHODS = frozenset(("lower upper strip lstrip rstrip replace join title capitalize").split())
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}")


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
        return filled(frame, call.node, receiver, _FORMAT_FIELD, call.values)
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
