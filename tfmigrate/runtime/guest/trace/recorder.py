"""Write down what a traced process shows, with the expressions of the project that it belongs to."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import itertools
import json
import os
from pathlib import Path
from types import FrameType
from typing import Any

from ....base.checksum import digest
from ..project_files import is_support, path_in_project
from .places import MISSING, Places, names_in, value_of


class Source:
    def __init__(self, path: str, data: bytes) -> None:
        tree = ast.parse(data)
        self.path, self.sha256, self.places = path, digest(data), Places(tree)
        self.calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]


class Recorder:
    def __init__(self, root: str, events: str) -> None:
        self._root, self._events = Path(root), Path(events)
        self._written: set[str] = set()
        self.source_of = functools.cache(self._read)

    def _read(self, filename: str) -> Source | None:
        """None for a library's file, for support code, and for what cannot be read as Python."""
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            path = path_in_project(filename, self._root)
            if path and not is_support(path):
                return Source(path, (self._root / path).read_bytes())
        return None

    def observed(self, source: Source, line: int, way: str, seen: list[list[Any]]) -> None:
        values = [
            {"line": at, "column": column, "name": name, "way": way, "value": it} for at, column, name, it in seen
        ]
        self._add(source, lines=[[line, way]], values=values)

    def _add(self, source: Source, **recording: object) -> None:
        self._write(type="seen", path=source.path, sha256=source.sha256, recording=recording)

    def keras_loaded(self, version: str) -> None:
        self._write(type="keras", version=version)

    def record(self, frame: FrameType, op: Any, name: str, symbolic: list[int | str]) -> None:
        filename = frame.f_code.co_filename
        unrecorded = functools.partial(self._write, type="unrecorded", path=filename, line=frame.f_lineno, op=name)
        if not (source := self.source_of(filename)):
            return unrecorded(reason="which is not one of the project's source files")
        callees = [(call, _look_up(call.func, frame)) for call in _executing(source.calls, frame)]
        certain = [(call, callee) for call, callee in callees if _unwrapped(callee) is _unwrapped(op)]
        possible = certain or [(call, callee) for call, callee in callees if callee is MISSING]
        if not possible:
            return unrecorded(reason="where another function, such as map(), calls it; wrap the op in as_layer by hand")

        call, callee = possible[0]
        if isinstance(callee, functools.partial):
            shifted = [key - len(callee.args) if isinstance(key, int) else key for key in symbolic]
            written = {keyword.arg for keyword in call.keywords}
            symbolic = [key for key in shifted if (key >= 0 if isinstance(key, int) else key in written)]
        span = [call.lineno, call.col_offset, call.end_lineno, call.end_col_offset] if len(possible) == 1 else None
        entry = {"op": name, "line": call.lineno if span else frame.f_lineno, "span": span, "arguments": symbolic}
        return self._add(source, calls=[entry])

    def _write(self, **event: object) -> None:
        line = json.dumps(event)
        if line not in self._written:
            self._written.add(line)
            # A process that outlives the command finds the folder gone.
            with contextlib.suppress(FileNotFoundError), open(self._events / str(os.getpid()), "a") as journal:
                journal.write(line + "\n")


def _executing(calls: list[ast.Call], frame: FrameType) -> list[ast.Call]:
    """The calls that the frame's instruction may stand for."""
    positions: Any = getattr(frame.f_code, "co_positions", tuple)()  # New in Python 3.11.
    line, end_line, column, end_column = next(itertools.islice(positions, frame.f_lasti // 2, None), [None] * 4)
    if column is None:
        return [call for call in calls if call.lineno <= frame.f_lineno <= (call.end_lineno or 0)]
    start, end = (line, column), (end_line, end_column)
    # A method call over several lines starts at the method's name, and pytest gives calls the place of their assert.
    exact = [call for call in calls if _end(call) == end and (call.lineno, call.col_offset) <= start]
    return exact or [call for call in calls if start <= (call.lineno, call.col_offset) and _end(call) <= end]


def _end(call: ast.Call) -> tuple[Any, Any]:
    return call.end_lineno, call.end_col_offset


def _look_up(expression: ast.expr, frame: FrameType) -> Any:
    """The function or class that a dotted name stands for, where that shows without running any code."""
    value = value_of(expression, names_in(frame))
    return value if inspect.isroutine(value) or isinstance(value, (type, functools.partial)) else MISSING


def _unwrapped(function: Any) -> Any:
    function = function.func if isinstance(function, functools.partial) else function
    return getattr(function, "__func__", function)
