"""`# noqa` comments, for a line and for a whole file."""

from __future__ import annotations

import re
from collections import defaultdict

from tfmigrate.lint.results import Diagnostic
from tfmigrate.source.edits import Edit
from tfmigrate.source.file import SourceFile
from tfmigrate.source.scanner import comments, open_line_ends

_SELECTOR = r"(?:[A-Z]+[0-9]*\b|[a-z0-9]+(?:-[a-z0-9]+)+)"
_DIRECTIVE = re.compile(
    rf"#\s*(?P<whole_file>tfmigrate\s*:\s*)?(?i:noqa)\b(?:\s*:\s*(?P<selectors>(?:{_SELECTOR}[,\s]*)*))?"
)
_EVERY_RULE = "TFM"


def unsuppressed(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    sources = {diagnostic.path: diagnostic.source for diagnostic in diagnostics}
    directives = {path: _Directives(source) for path, source in sources.items()}
    return [diagnostic for diagnostic in diagnostics if not directives[diagnostic.path].suppress(diagnostic)]


def suppression_of(diagnostic: Diagnostic) -> Edit | None:
    """The edit that adds its code to a comment that counts for it."""
    code = diagnostic.source.code
    allowed = open_line_ends(code)
    end = next((end for it in _places(diagnostic) if (end := f"{code}\n".index("\n", it)) in allowed), None)
    if end is None:
        return None
    start = code.rfind("\n", 0, end) + 1
    for offset, comment in comments(code):
        for directive in _DIRECTIVE.finditer(comment) if start <= offset < end else ():
            if directive["selectors"] and not directive["whole_file"]:
                after = offset + directive.start("selectors") + len(directive["selectors"].rstrip(", \t"))
                return after, after, f", {diagnostic.code}"
    return start + len(code[start:end].rstrip()), end, f"  # noqa: {diagnostic.code}"


def _places(diagnostic: Diagnostic) -> list[int]:
    """A formatter that splits a statement moves its comment to the first or the last line."""
    return [it for start, end in (diagnostic.span, diagnostic.statement) for it in (start, max(start, end - 1))]


class _Directives:
    def __init__(self, source: SourceFile) -> None:
        self._code = source.code
        self._whole_file: list[str] = []
        self._by_line: dict[int, list[str]] = defaultdict(list)
        if "noqa" not in source.code.lower():
            return
        for offset, comment in comments(source.code):
            for directive in _DIRECTIVE.finditer(comment):
                listed = directive["selectors"]
                selectors = [_EVERY_RULE] if listed is None else listed.replace(",", " ").split()
                (self._whole_file if directive["whole_file"] else self._by_line[self._line(offset)]).extend(selectors)

    def suppress(self, diagnostic: Diagnostic) -> bool:
        if not self._whole_file and not self._by_line:
            return False
        lines = set(map(self._line, _places(diagnostic)))
        selectors = [*self._whole_file, *(selector for line in lines for selector in self._by_line.get(line, ()))]
        return any(
            selector == diagnostic.name or (selector.startswith(_EVERY_RULE) and diagnostic.code.startswith(selector))
            for selector in selectors
        )

    def _line(self, offset: int) -> int:
        """The offset at which the line starts, which is unique across a notebook's cells too."""
        return self._code.rfind("\n", 0, offset) + 1
