"""Show a long check's progress in the editor."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from uuid import uuid4

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

_FEWEST_FILES = 30


class Progress:
    def __init__(self, editor: LanguageServer, send: Callable[[Callable[[], object]], None]) -> None:
        window = editor.client_capabilities.window
        self._is_wanted = bool(window and window.work_done_progress)
        self._bars, self._send, self._token = editor.work_done_progress, send, ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        if not self._is_wanted or total < _FEWEST_FILES or done % 10:
            return
        if not self._token:
            self._token = uuid4().hex
            self._send(partial(self._bars.create, self._token))
            self._send(partial(self._bars.begin, self._token, lsp.WorkDoneProgressBegin("tfmigrate", percentage=0)))
        report = lsp.WorkDoneProgressReport(message=f"{stage} {done}/{total}", percentage=100 * done // total)
        self._send(partial(self._bars.report, self._token, report))

    def end(self) -> None:
        if token := self._token:
            self._token = ""
            self._send(partial(self._bars.end, token, lsp.WorkDoneProgressEnd()))
