"""Watch the project's own lines as they run: in which mode, and on what sorts of values."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from types import FrameType
from typing import Any

from ..project_files import in_keras
from ..startup import AroundImport
from .places import MISSING, name_of, names_in, value_of
from .recorder import Recorder
from .sorts import sort_of

_CONVERTED = "__autograph_generated_file"
_SOURCE_MAPPER = "tensorflow.python.autograph.pyct.origin_info"
_TRACERS = ("tensorflow.python.eager.polymorphic_function", "tensorflow.python.framework.func_graph")
_ALWAYS_WATCHED = 64
"""The first runs of a line or function. Later ones are watched ever more rarely, so that a hot loop stays fast."""


class Observer:
    def __init__(self, recorder: Recorder, on_keras2: bool = False) -> None:
        self._recorder, self._on_keras2 = recorder, on_keras2
        self._foreign: set[str] = set()
        self._runs: Counter[tuple[str, int]] = Counter()
        self._origins: dict[tuple[str, int], tuple[str, int]] = {}
        """For each line of AutoGraph's code, the user's."""

    def start(self) -> None:
        sys.meta_path.insert(0, AroundImport(["tensorflow", "keras", "tf_keras", _SOURCE_MAPPER], self._importing))
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    @contextlib.contextmanager
    def _importing(self, module: Any) -> Iterator[None]:
        """Unwatched, since these make millions of calls."""
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            yield
        finally:
            sys.settrace(tracer)
        if module.__name__ == _SOURCE_MAPPER:
            self.follow_autograph(module)

    def follow_autograph(self, mapper: Any) -> None:
        create = mapper.create_source_map

        def create_and_keep(*args: Any, **options: Any) -> Any:
            lines = create(*args, **options)
            self._origins.update({tuple(line): (it.loc.filename, it.loc.lineno) for line, it in lines.items()})
            return lines

        mapper.create_source_map = create_and_keep

    def _is_due(self, filename: str, line: int) -> bool:
        count = self._runs[filename, line] = self._runs[filename, line] + 1
        return count <= _ALWAYS_WATCHED or count & (count - 1) == 0

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if code.co_filename in self._foreign:
            return None
        if _CONVERTED in code.co_filename:
            if code.co_name.startswith(("get_state", "set_state")):  # these run out of turn
                return None
        elif not self._recorder.source_of(code.co_filename):
            self._foreign.add(code.co_filename)
            return None
        return self._on_line if self._is_due(code.co_filename, -code.co_firstlineno) else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        here = frame.f_code.co_filename, frame.f_lineno
        if event == "line" and self._is_due(*here):
            with contextlib.suppress(Exception):  # it would end the user's program
                self._observe(frame, *self._origins.get(here, here))
        return self._on_line

    def _observe(self, frame: FrameType, filename: str, line: int) -> None:
        source, function = self._recorder.source_of(filename), frame.f_code.co_name
        if not source or function.endswith(("comp>", "<genexpr>")):
            return
        names, seen = names_in(frame), []
        for place in source.places.by_line.get((line, function == "<lambda>"), ()):
            if (value := value_of(place, names)) is not MISSING and value is not None:
                seen.append([place.lineno, place.col_offset, name_of(place), sort_of(value, self._on_keras2)])
        self._recorder.observed(source, line, _mode_of(frame), seen)


def _mode_of(frame: FrameType) -> str:
    graphs = sys.modules.get("tensorflow.python.framework.ops")
    if graphs is None or not graphs.inside_function() or sys.modules["tensorflow"].executing_eagerly():
        return "eager"
    caller = frame.f_back
    while caller and not (module := caller.f_globals.get("__name__", "")).startswith(_TRACERS):
        if in_keras(module):
            return "keras"
        caller = caller.f_back
    return "autograph" if _CONVERTED in frame.f_code.co_filename else "graph"
