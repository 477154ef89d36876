"""Quick fixes, `noqa` comments and fix-all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Literal

import msgspec
from lsprotocol import types as lsp

from tfmigrate.base.errors import SourceError
from tfmigrate.config.suppression import suppression_of
from tfmigrate.engine import rounds
from tfmigrate.engine.diagnostics import Report
from tfmigrate.fixes.copies import Copies
from tfmigrate.server.answers import SOURCE, describe, view_in
from tfmigrate.server.changes import workspace_edit
from tfmigrate.server.documents import View
from tfmigrate.server.session import Project, Session
from tfmigrate.source.file import FileChange

FIX_ALL = f"{lsp.CodeActionKind.SourceFixAll.value}.{SOURCE}"
KINDS = [lsp.CodeActionKind.QuickFix.value, FIX_ALL]


class _Intent(msgspec.Struct):
    """What an action is to do. The editor holds it until the user picks the action."""

    uri: str
    version: int | None
    does: Literal["fix", "suppress", "fix all"]
    code: str = ""
    span: tuple[int, int] = (0, 0)


def offered(session: Session, params: lsp.CodeActionParams, resolves_later: bool) -> list[lsp.CodeAction]:
    if not (found := session.at(params.text_document.uri)):
        return []
    only = params.context.only
    actions = [
        action
        for action in _actions(session, *found, params.text_document.uri, params.range)
        if not only or any(f"{action.kind}.".startswith(f"{getattr(it, 'value', it)}.") for it in only)
    ]
    if resolves_later:
        return actions
    complete = []
    for action in actions:
        # Fix-all takes several checks, which is too much for each move of the cursor.
        if only or action.kind != FIX_ALL or params.context.trigger_kind != lsp.CodeActionTriggerKind.Automatic:
            with suppress(SourceError):
                complete.append(resolved(session, action))
    return complete


def _actions(session: Session, project: Project, view: View, uri: str, at: lsp.Range) -> Iterator[lsp.CodeAction]:
    version = next(it.version for it in view.buffers if it.uri == uri)

    def action(
        title: str, does: str, report: Report | None = None, about: lsp.Diagnostic | None = None
    ) -> lsp.CodeAction:
        finding = {"code": report.finding.code, "span": report.finding.span} if report else {}
        data = {"uri": uri, "version": version, "does": does, **finding}
        is_preferred = bool(report and does == "fix" and report.diagnostic.fix == "safe")
        return lsp.CodeAction(title, KINDS[report is None], [about] if about else None, is_preferred, data=data)

    own = [it for it in project.check() if it.diagnostic.path == view.source.path]
    places = [(it, view.location_of_span(*it.finding.span)) for it in own]
    on_lines = [
        (report, it.range)
        for report, it in places
        if it.uri == uri and it.range.start.line <= at.end.line and at.start.line <= it.range.end.line
    ]
    touched = [(report, span) for report, span in on_lines if span.start <= at.end and at.start <= span.end]
    # Of nested findings, the one that was asked for comes first, and then the innermost.
    nearest = sorted(touched, key=lambda it: (it[1] != at, -it[0].finding.span[0])) or on_lines
    near = [(it, describe(it.diagnostic, partial(view_in, session, project))[1]) for it, _ in nearest]
    for report, about in near:
        if (it := report.diagnostic).fix:
            yield action(f"{it.code}: {it.advice}{' (unsafe)' * (it.fix == 'unsafe')}", "fix", report, about)
    for code, (report, about) in {it.finding.code: (it, about) for it, about in reversed(near)}.items():
        yield action(f"{code}: ignore here with # noqa", "suppress", report, about)
    allows_unsafe = project.workspace.request.unsafe_fixes
    if any(it.diagnostic.fix == "safe" or (it.diagnostic.fix and allows_unsafe) for it in own):
        yield action(f"tfmigrate: apply all {'safe ' * (not allows_unsafe)}fixes in this file", "fix all")


def resolved(session: Session, action: lsp.CodeAction) -> lsp.CodeAction:
    """The action with its edit. Raises SourceError if that cannot be made."""
    intent = msgspec.convert(action.data, _Intent)
    found = session.at(intent.uri)
    if not found or (intent.uri, intent.version) not in [(it.uri, it.version) for it in found[1].buffers]:
        raise SourceError("the file has changed since this was offered")
    copies = Copies(session.contents)
    changes = _changes(*found, intent, copies)
    action.edit = workspace_edit(session, [*copies.changes(), *changes])
    return action


def _changes(project: Project, view: View, intent: _Intent, copies: Copies) -> list[FileChange]:
    source, reports = view.source, project.check()
    if intent.does == "fix all":
        return rounds.fix_until_done(project.workspace.branch(), copies, {str(source.path)}).changes
    wanted = str(source.path), intent.code, intent.span
    report = next((it for it in reports if (it.finding.path, it.finding.code, it.finding.span) == wanted), None)
    if report is None:
        raise SourceError("the finding is gone")
    if intent.does == "fix":
        return rounds.resolve(project.workspace, reports, report.finding, copies)
    if (edit := suppression_of(report.diagnostic)) is None:
        raise SourceError("no line of this statement can take a comment")
    return [FileChange(source, source.edited([edit]))]
