"""Talk to the editor. One thread does all the analysis, so that messages are taken in while it runs."""

from __future__ import annotations

import asyncio
import gc
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from lsprotocol import types as lsp
from msgspec.structs import replace
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.workspace import TextDocument

from tfmigrate.base.errors import SourceError, UsageError
from tfmigrate.base.version import __version__
from tfmigrate.config.settings import Options, checked
from tfmigrate.engine.workspace import Cancelled
from tfmigrate.server import actions, answers
from tfmigrate.server.documents import Document, lines_of, open_documents
from tfmigrate.server.progress import Progress
from tfmigrate.server.session import Session

R = TypeVar("R")

_EDITS = (lsp.TEXT_DOCUMENT_DID_CHANGE, lsp.NOTEBOOK_DOCUMENT_DID_CHANGE)
_RELOADS = (
    *(lsp.TEXT_DOCUMENT_DID_OPEN, lsp.TEXT_DOCUMENT_DID_SAVE, lsp.TEXT_DOCUMENT_DID_CLOSE),
    *(lsp.NOTEBOOK_DOCUMENT_DID_OPEN, lsp.NOTEBOOK_DOCUMENT_DID_SAVE, lsp.NOTEBOOK_DOCUMENT_DID_CLOSE),
    lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES,
)
_WATCHED = "*.py *.ipynb pyproject.toml setup.cfg requirements*.txt .gitignore tfmigrate-baseline.json".split()


def serve(jobs: int) -> bool:
    """Until the editor ends it. Returns whether that asked for a shutdown first."""
    gc.enable()
    TextDocument.lines = property(lambda it: lines_of(it.source))  # type: ignore[method-assign, assignment]
    server = _Server(jobs)
    server.editor.start_io()
    server.stop()
    return server.is_shut_down


class _Server:
    def __init__(self, jobs: int) -> None:
        cells = lsp.NotebookDocumentFilterWithCells(cells=[lsp.NotebookCellLanguage("python")])
        notebooks = lsp.NotebookDocumentSyncOptions([cells], save=True)
        self.editor = editor = LanguageServer(answers.SOURCE, __version__, notebook_document_sync=notebooks)
        self.is_shut_down = False
        self._defaults = self._options = Options(jobs=jobs, force_exclude=True)
        self._worker = ThreadPoolExecutor(1)
        self._session: Session | None = None
        self._latest = 0
        self._is_all_due = False
        self._published: dict[str, tuple[int | None, list[lsp.Diagnostic]]] = {}

        # pygls sets attributes on its handlers, which bound methods do not take.
        def on(method: str, handler: Callable[[Any], object]) -> None:
            editor.feature(method)(lambda params: handler(params))

        def answer(method: str, work: Callable[[Session, Any], object], options: object = None) -> None:
            async def handler(params: Any) -> object:
                return await self._answer(lambda session: work(session, params))

            editor.feature(method, options)(handler)

        on(lsp.INITIALIZE, self._initialize)
        on(lsp.INITIALIZED, self._watch_files)
        on(lsp.SHUTDOWN, lambda _: setattr(self, "is_shut_down", True))
        on(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION, self._reconfigure)
        for method in (*_EDITS, *_RELOADS):
            on(method, partial(self._refresh_soon, method in _RELOADS))
        answer(lsp.TEXT_DOCUMENT_HOVER, answers.hover)
        answer(lsp.TEXT_DOCUMENT_CODE_ACTION, self._offer, lsp.CodeActionOptions(actions.KINDS, resolve_provider=True))
        answer(lsp.CODE_ACTION_RESOLVE, actions.resolved)

    def stop(self) -> None:
        self._latest = -1
        if self._session:
            self._session.cancel(at_once=True)
        self._worker.shutdown(cancel_futures=True)

    def _initialize(self, params: lsp.InitializeParams) -> None:
        self._loop = asyncio.get_running_loop()
        self._progress = Progress(self.editor, self._send)
        self._session = Session(self.editor.workspace.position_codec, self._warn, self._progress)
        given = params.initialization_options or {}
        self._configure(given.get(answers.SOURCE, given) if isinstance(given, dict) else given)

    def _watch_files(self, _: object) -> None:
        offers = self.editor.client_capabilities.workspace
        if offers and offers.did_change_watched_files and offers.did_change_watched_files.dynamic_registration:
            options = lsp.DidChangeWatchedFilesRegistrationOptions(
                [lsp.FileSystemWatcher(f"**/{it}") for it in _WATCHED]
            )
            watch = lsp.Registration("files", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            self.editor.client_register_capability(lsp.RegistrationParams([watch]))

    def _reconfigure(self, params: lsp.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict) and answers.SOURCE in params.settings:
            self._configure(params.settings[answers.SOURCE] or {})
        self._refresh_soon(True)

    def _configure(self, settings: Any) -> None:
        try:
            options = checked(settings, Options, "the editor's settings", answers.SOURCE)
        except UsageError as error:
            self._warn(str(error))
        else:
            given = {name.replace("-", "_") for name in settings}
            self._options = replace(self._defaults, **{name: getattr(options, name) for name in given})

    def _refresh_soon(self, reloads: bool, _: object = None) -> None:
        assert self._session
        self._latest += 1
        self._session.cancel()
        self._worker.submit(self._refresh, self._latest, open_documents(self.editor.workspace), self._options, reloads)

    def _refresh(self, change: int, documents: list[Document], options: Options, reloads: bool) -> None:
        """Every change is followed, so that no good text is missed. Only the latest is checked."""
        assert self._session
        self._is_all_due |= reloads
        gc.disable()  # until the diagnostics are on their way
        try:
            self._session.follow(documents, options, reloads)
            if change == self._latest:
                self._publish(answers.diagnostics(self._session), {it.uri: it.version for it in self._session.buffers})
        except Cancelled:
            pass
        except Exception:
            self._session.warn(f"tfmigrate crashed. This is a bug; please report it.\n{traceback.format_exc()}")
        finally:
            self._progress.end()
            self._send(gc.enable)

    def _publish(self, found: dict[str, list[lsp.Diagnostic]], versions: dict[str, int | None]) -> None:
        before, self._published = self._published, {uri: (versions.get(uri), it) for uri, it in found.items()}
        for uri, (version, diagnostics) in ({uri: (None, []) for uri in before} | self._published).items():
            if self._is_all_due or before.get(uri) != (version, diagnostics):
                params = lsp.PublishDiagnosticsParams(uri, diagnostics, version)
                self._send(partial(self.editor.text_document_publish_diagnostics, params))
        self._is_all_due = False

    def _offer(self, session: Session, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        offers = self.editor.client_capabilities.text_document
        support = offers and offers.code_action and offers.code_action.resolve_support
        return actions.offered(session, params, bool(support and "edit" in support.properties))

    async def _answer(self, work: Callable[[Session], R]) -> R:
        """It waits behind the changes that came before it."""
        assert self._session
        try:
            return await self._loop.run_in_executor(self._worker, work, self._session)
        except Cancelled as error:
            raise JsonRpcException("the code has changed", lsp.LSPErrorCodes.ContentModified.value) from error
        except SourceError as error:
            raise JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed.value) from error
        finally:
            self._worker.submit(self._progress.end)

    def _warn(self, message: str) -> None:
        self._send(partial(self.editor.window_show_message, lsp.ShowMessageParams(lsp.MessageType.Warning, message)))

    def _send(self, message: Callable[[], object]) -> None:
        """From any thread."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(message)
