"""Changes as a unified diff that `git apply` and `patch -p1` accept."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Iterator, Sequence
from typing import AnyStr

from tfmigrate.base.text import counted, relative
from tfmigrate.fixes.inline import folded
from tfmigrate.report.terminal import Line, Terminal
from tfmigrate.source.alignment import Matcher
from tfmigrate.source.file import FileChange

_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_TERMINAL_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f\x7f]")
_WORKFLOW_COMMAND = re.compile(rb"[\r\n][ \t\f]*::|##\[")
_NEEDS_QUOTING = re.compile(rb'[^ -~]|["\\]')


def print_diff(output: Terminal, errors: Terminal, changes: Sequence[FileChange], show_generated: bool) -> None:
    if output.is_interactive:
        output.print(line for change in changes for line in _for_reading(change, show_generated))
        return
    patch = b"".join(line for change in changes for line in _patch(change))
    # A pipe may end at `git apply`, but also at a terminal or in a CI log.
    if not output.is_file:
        patch, escaped = _TERMINAL_CONTROL.subn(lambda match: b"\\x%02x" % match[0][0], patch)
        if escaped:
            errors.note("the diff shows control characters as escapes; redirect it to a file to get one that applies")
    if _WORKFLOW_COMMAND.search(patch):
        token = os.urandom(16).hex().encode()
        patch = b"::stop-commands::%s\n%s::%s::\n" % (token, patch, token)
    output.write_bytes(patch)


def _patch(change: FileChange) -> Iterator[bytes]:
    name = os.fsencode(relative(change.after.path))
    before, after = (io.BytesIO(it.data if it else b"").readlines() for it in (change.before, change.after))
    old_name = _header_name(b"a/" + name) if change.before else b"/dev/null"
    yield b"--- %s\n+++ %s\n" % (old_name, _header_name(b"b/" + name))
    for sign, line in _hunks(before, after):
        ending = b"" if line and line.endswith(b"\n") else b"\n\\ No newline at end of file\n" if line else b"\n"
        yield sign.encode() + (line or b"") + ending


def _hunks(before: Sequence[AnyStr], after: Sequence[AnyStr]) -> Iterator[tuple[str, AnyStr | None]]:
    """Each hunk's header, and then its lines with their signs."""
    for group in Matcher(None, before, after).get_grouped_opcodes():
        yield f"@@ -{_extent(group[0][1], group[-1][2])} +{_extent(group[0][3], group[-1][4])} @@", None
        for change, start, end, new_start, new_end in group:
            yield from ((" " if change == "equal" else "-", line) for line in before[start:end])
            yield from (("+", line) for line in after[new_start:new_end] if change != "equal")


def _extent(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _header_name(name: bytes) -> bytes:
    """A name as git writes it: quoted if it is unusual, and closed by a tab if it holds a space."""
    if _NEEDS_QUOTING.search(name):
        return b'"%s"' % _NEEDS_QUOTING.sub(lambda match: b"\\%03o" % match[0][0], name)
    return name + b"\t" if b" " in name else name


def _for_reading(change: FileChange, show_generated: bool) -> Iterator[Line]:
    """The diff of the decoded code, so that notebooks and old encodings are legible."""
    name = relative(change.after.path)
    before, after = (it.visible_lines() if it else [] for it in (change.before, change.after))
    # Support code can be hundreds of lines, and would scroll the user's own changes off the screen.
    if change.is_generated and not show_generated:
        size = f"{'renewed' if before else 'new'} support code, {counted(len(after), 'line')}"
        yield from ([(name, "bold"), (f": {size} (--show-generated shows them)", "dim")], [])
        return
    if not show_generated:
        before, after = (folded("\n".join(lines)).split("\n") for lines in (before, after))
    old_name = f"a/{name}" if change.before else "/dev/null"
    yield from ([(f"--- {old_name}", "bold")], [(f"+++ b/{name}", "bold")]) if before != after else ()
    yield from ([(sign + (line or "").expandtabs(4), _STYLES.get(sign[0], ""))] for sign, line in _hunks(before, after))
    yield []
