"""`# noqa` comments, for a line and for a whole file."""

from __future__ import annotations

import re
from collections import defaultdict

from tfmigrate.lint.results import Diagnostic
from tfmigrate.source.file import SourceFile
from tfmigrate.source.scanner import comments

_SELECTOR = r"(?:[A-Z]+[0-9]*\b|[a-z0-9]+(?:-[a-z0-9]+)+)"
_DIRECTIVE = re.compile(
    rf"#\s*(?P<whole_file>tfmigrate\s*:\s*)?(?i:noqa)\b(?:\s*:\s*(?P<selectors>(?:{_SELECTOR}[,\s]*)*))?"
)
_EVERY_RULE = "TFM"


def unsuppressed(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    sources = {diagnostic.path: diagnostic.source for diagnostic in diagnostics}
    directives = {path: _Directives(source) for path, source in sources.items()}
    return [diagnostic for diagnostic in diagnostics if not directives[diagnostic.path].suppress(diagnostic)]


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
        # A formatter that splits a statement moves its comment to the first or the last line.
        spans = (diagnostic.span, diagnostic.statement)
        lines = {self._line(offset) for start, end in spans for offset in (start, max(start, end - 1))}
        selectors = [*self._whole_file, *(selector for line in lines for selector in self._by_line.get(line, ()))]
        return any(
            selector == diagnostic.name or (selector.startswith(_EVERY_RULE) and diagnostic.code.startswith(selector))
            for selector in selectors
        )

    def _line(self, offset: int) -> int:
        """The offset at which the line starts, which is unique across a notebook's cells too."""
        return self._code.rfind("\n", 0, offset) + 1
