"""Turn changed files into an edit that an editor applies."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

from tfmigrate.base.errors import SourceError
from tfmigrate.base.text import relative
from tfmigrate.server.documents import UNSAVED, Buffer, View, lines_of
from tfmigrate.server.session import Session
from tfmigrate.source import magics
from tfmigrate.source.alignment import Matcher
from tfmigrate.source.edits import normalized
from tfmigrate.source.file import FileChange, SourceFile

Step = lsp.TextDocumentEdit | lsp.CreateFile | lsp.RenameFile | lsp.DeleteFile


def workspace_edit(session: Session, changes: Sequence[FileChange]) -> lsp.WorkspaceEdit:
    return lsp.WorkspaceEdit(document_changes=[step for change in changes for step in _steps(session, change)])


def _steps(session: Session, change: FileChange) -> Iterator[Step]:
    path = change.after.path
    if change.before is None:
        if path.is_relative_to(UNSAVED):
            raise SourceError("the fix needs a support module beside the file, so save the file first")
        yield lsp.CreateFile(path.as_uri())
        yield _edit(Buffer(path.as_uri(), None, ""), change.after.code, "\n", session.codec)
        return
    view = session.view(change.before)
    if view.is_hidden:
        raise SourceError(f"the fix also changes {relative(path)}, so open that notebook first")
    texts = _cell_texts(change.after) if change.after.is_notebook else {view.buffers[0].uri: change.after.code}
    for buffer in view.buffers:
        if _is_changed(view, buffer, new := normalized(texts[buffer.uri])):
            ending = re.search(r"\r\n?|\n", buffer.text if view.document else change.before.data.decode("latin-1"))
            yield _edit(buffer, new, ending[0] if ending else "\n", session.codec)


def _is_changed(view: View, buffer: Buffer, new: str) -> bool:
    if new == normalized(view.good_text(buffer)).removeprefix("\ufeff"):
        return False
    if view.is_half_typed(buffer.uri):
        raise SourceError(f"the fix also changes code in {relative(view.source.path)} that does not parse at present")
    return True


def _cell_texts(notebook: SourceFile) -> dict[str, str]:
    """The protocol cannot add a cell, so the code of a new one goes to the top of the next."""
    texts, added = {}, ""
    for cell in json.loads(notebook.data)["cells"]:
        text = normalized("".join(cell["source"]))
        if "id" in cell:
            start = (magics.python_start(f"{text}\n") or 0) if added else 0
            texts[cell["id"]], added = text[:start] + added + text[start:], ""
        else:
            added += f"{text}\n\n\n"
    return texts


def _edit(buffer: Buffer, new: str, ending: str, codec: PositionCodec) -> lsp.TextDocumentEdit:
    """By whole lines."""
    before, after = lines_of(old := normalized(buffer.text)), lines_of(new)
    last = lsp.Position(old.count("\n"), codec.client_num_units(old.rpartition("\n")[2]))
    edits: list[lsp.TextEdit | lsp.AnnotatedTextEdit | lsp.SnippetTextEdit] = [
        lsp.TextEdit(
            lsp.Range(lsp.Position(start, 0), min(lsp.Position(end, 0), last)),
            "".join(after[new_start:new_end]).replace("\n", ending),
        )
        for change, start, end, new_start, new_end in Matcher(None, before, after).get_opcodes()
        if change != "equal"
    ]
    return lsp.TextDocumentEdit(lsp.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version), edits)
