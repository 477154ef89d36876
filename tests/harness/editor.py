"""An editor: pygls's client, talking to the real `tfmigrate server`."""

import asyncio
import re
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

from harness.command import COMMAND, environment

RESOLVES = lsp.ClientCapabilities(
    text_document=lsp.TextDocumentClientCapabilities(
        code_action=lsp.CodeActionClientCapabilities(resolve_support=lsp.ClientCodeActionResolveOptions(["edit"]))
    )
)


def span(line, character, end_line=None, end_character=None):
    start = lsp.Position(line, character)
    return lsp.Range(start, start if end_line is None else lsp.Position(end_line, end_character))


def offset_in(text, position):
    """Columns count in UTF-16."""
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)
    head = lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    return len("".join(lines[: position.line]) + head)


class Editor:
    def __init__(self, folder, capabilities=RESOLVES, settings=None, command=(COMMAND, "server")):
        self.folder, self.texts, self.versions = folder, {}, {}
        self.published, self.messages = {}, []
        self._loop = asyncio.new_event_loop()
        self._news = asyncio.Event()
        self.client = LanguageClient("test", "1")
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: self._note(params))
        self.client.feature(lsp.WINDOW_SHOW_MESSAGE)(lambda params: self.messages.append(params.message))
        self.wait(self.client.start_io(*map(str, command), cwd=folder, env=environment()))
        self.process = self.client._server
        self.capabilities = self.ask(
            self.client.initialize_async, lsp.InitializeParams(capabilities, initialization_options=settings)
        ).capabilities
        self.client.initialized(lsp.InitializedParams())

    def _note(self, params):
        self.published[params.uri] = params
        self._news.set()

    def wait(self, coroutine):
        return self._loop.run_until_complete(asyncio.wait_for(coroutine, 300))

    def ask(self, method, params):
        async def request():
            return await method(params)

        return self.wait(request())

    def quit(self):
        self.ask(self.client.shutdown_async, None)
        self.client.exit(None)
        status = self.wait(self.process.wait())
        self.wait(self.client.stop())
        self._loop.close()
        return status

    def uri(self, name):
        return name if ":" in name else (self.folder / name).as_uri()

    def item(self, name, text=None):
        uri = self.uri(name)
        self.texts[uri] = (self.folder / name).read_bytes().decode() if text is None else text
        self.versions[uri] = 1
        return lsp.TextDocumentItem(uri, "python", 1, self.texts[uri])

    def open(self, name, text=None):
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(self.item(name, text)))

    def close(self, name):
        del self.texts[self.uri(name)]
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(lsp.TextDocumentIdentifier(self.uri(name))))

    def type(self, name, where, text):
        uri = self.uri(name)
        old = self.texts[uri]
        self.texts[uri] = old[: offset_in(old, where.start)] + text + old[offset_in(old, where.end) :]
        self.versions[uri] += 1
        document = lsp.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        changes = [lsp.TextDocumentContentChangePartial(where, text)]
        if "#" not in uri:
            self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(document, changes))
            return
        cells = lsp.NotebookDocumentCellChanges(
            text_content=[lsp.NotebookDocumentCellContentChanges(document, changes)]
        )
        notebook = lsp.VersionedNotebookDocumentIdentifier(2, self.uri(Path(uri.partition("#")[0]).name))
        self.client.notebook_document_did_change(
            lsp.DidChangeNotebookDocumentParams(notebook, lsp.NotebookDocumentChangeEvent(cells=cells))
        )

    def open_notebook(self, name, *sources):
        """Returns the cells' URIs."""
        items = [self.item(f"cell:/{name}#{number}", text) for number, text in enumerate(sources)]
        cells = [lsp.NotebookCell(lsp.NotebookCellKind.Code, it.uri) for it in items]
        notebook = lsp.NotebookDocument(self.uri(name), "jupyter-notebook", 1, cells)
        self.client.notebook_document_did_open(lsp.DidOpenNotebookDocumentParams(notebook, items))
        return [it.uri for it in items]

    def await_version(self, name):
        async def arrival(uri):
            while uri not in self.published or self.published[uri].version != self.versions[uri]:
                self._news.clear()
                await self._news.wait()

        self.wait(arrival(self.uri(name)))

    def diagnostics(self, name):
        """A request is answered after all that came before it, so its answer shows that the server has caught up."""
        self.hover("none:none", 0, 0)
        params = self.published.get(self.uri(name))
        return list(params.diagnostics) if params else []

    def findings(self, name):
        return [f"{it.range.start.line}:{it.range.start.character} {it.code}" for it in self.diagnostics(name)]

    def hover(self, name, line, character):
        params = lsp.HoverParams(lsp.TextDocumentIdentifier(self.uri(name)), lsp.Position(line, character))
        found = self.ask(self.client.text_document_hover_async, params)
        return found and found.contents.value

    def actions(self, name, where, only=None):
        params = lsp.CodeActionParams(
            lsp.TextDocumentIdentifier(self.uri(name)), where, lsp.CodeActionContext([], only)
        )
        return list(self.ask(self.client.text_document_code_action_async, params))

    def apply(self, action):
        """As editors do: a new file is empty on disk, and its text is in an unsaved buffer."""
        edit = action.edit or self.ask(self.client.code_action_resolve_async, action).edit
        for step in edit.document_changes:
            if isinstance(step, lsp.CreateFile):
                Path(to_fs_path(step.uri)).touch(exist_ok=False)
                continue
            uri = step.text_document.uri
            assert step.text_document.version == (self.versions[uri] if uri in self.texts else None)
            if uri not in self.texts:
                self.open(uri, Path(to_fs_path(uri)).read_bytes().decode())
            for it in reversed(step.edits):
                self.type(uri, it.range, it.new_text)

    def save_all(self):
        for uri, text in self.texts.items():
            Path(to_fs_path(uri)).write_bytes(text.encode())
            self.client.text_document_did_save(lsp.DidSaveTextDocumentParams(lsp.TextDocumentIdentifier(uri)))
