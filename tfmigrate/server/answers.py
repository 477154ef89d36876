"""Findings and inferred values, in the protocol's terms."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path

from lsprotocol import types as lsp

from tfmigrate.engine.inference import ways_at
from tfmigrate.lint.registry import all_rules
from tfmigrate.lint.results import Diagnostic, Evidence
from tfmigrate.server.documents import View
from tfmigrate.server.session import Project, Session
from tfmigrate.source.file import Position

SOURCE = "tfmigrate"
_LONGEST_TITLE = 60


def diagnostics(session: Session) -> dict[str, list[lsp.Diagnostic]]:
    """By URI; every open buffer is among them."""
    found: dict[str, list[lsp.Diagnostic]] = {it.uri: [] for it in session.buffers}
    views = cache(lambda project, path: view_in(session, project, path))
    for project, (_, diagnostic) in session.findings():
        if not views(project, diagnostic.path).is_hidden:
            uri, described = describe(diagnostic, lambda path, project=project: views(project, path))  # type: ignore[misc]
            found.setdefault(uri, []).append(described)
    return found


def view_in(session: Session, project: Project, path: Path) -> View:
    return session.view(project.workspace.files.sources[str(path)])


def describe(diagnostic: Diagnostic, view_of: Callable[[Path], View]) -> tuple[str, lsp.Diagnostic]:
    location = view_of(diagnostic.path).location_of_span(*diagnostic.span)
    notes = {"help": not diagnostic.fix and diagnostic.advice, "caution": diagnostic.caveat}
    return location.uri, lsp.Diagnostic(
        location.range,
        diagnostic.message + "".join(f"\n{label}: {text}" for label, text in notes.items() if text),
        lsp.DiagnosticSeverity.Error if diagnostic.severity == "error" else lsp.DiagnosticSeverity.Warning,
        diagnostic.code,
        lsp.CodeDescription(_link_to(diagnostic.code)),
        SOURCE,
        related_information=[_related(it, view_of(it.path)) for it in diagnostic.evidence],
    )


@cache
def _link_to(code: str) -> str:
    """A rule's module opens with its documentation, for the very release that is installed."""
    return f"{Path(inspect.getfile(all_rules()[code].check)).as_uri()}#{code}"


def _related(evidence: Evidence, view: View) -> lsp.DiagnosticRelatedInformation:
    line = view.source.lines(evidence.cell)[evidence.line - 1]
    columns = len(line) - len(line.lstrip()), len(line.rstrip())
    start, end = (Position(evidence.line, it + 1, evidence.cell) for it in columns)
    return lsp.DiagnosticRelatedInformation(view.location(start, end), evidence.note)


def hover(session: Session, params: lsp.HoverParams) -> lsp.Hover | None:
    if not (found := session.at(params.text_document.uri)):
        return None
    project, view = found
    offset = view.offset(params.text_document.uri, params.position)
    if offset is None or not (inferred := ways_at(project.workspace, str(view.source.path), offset)):
        return None
    node, ways = inferred
    code = " ".join(view.source.code[node.start : node.end].split())
    title = code if len(code) <= _LONGEST_TITLE else f"{code[:_LONGEST_TITLE]}..."
    text = "\n".join([title, *(f"[{context}] {value}" for context, value in ways)])
    return lsp.Hover(
        lsp.MarkupContent(lsp.MarkupKind.PlainText, text), view.location_of_span(node.start, node.end).range
    )
