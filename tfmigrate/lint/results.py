"""What a run hands to reports and to users of the Python API."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tfmigrate.base.errors import Problem
from tfmigrate.source.file import FileChange

if TYPE_CHECKING:
    from tfmigrate.source.file import SourceFile

Severity = Literal["error", "warning"]
FixKind = Literal["safe", "unsafe"]


@dataclass(frozen=True)
class Evidence:
    """One place in the chain that proves a finding."""

    path: Path
    line: int
    note: str
    cell: int | None = None


@dataclass(frozen=True)
class Diagnostic:
    """A finding at its place. Numbers count from 1; in a notebook, lines count within the cell."""

    code: str
    name: str
    path: Path
    line: int
    column: int
    end_line: int
    end_column: int
    """The column just past the last character."""
    cell: int | None
    severity: Severity
    silent: bool
    """The code runs without an error, and gives other numbers."""
    message: str
    evidence: tuple[Evidence, ...]
    fix: FixKind | None
    advice: str
    """What the fix does or, without a fix, what to do by hand."""
    caveat: str | None
    """What an unsafe fix may change, or what is left to watch after a safe one."""
    source: SourceFile = field(repr=False, compare=False)
    span: tuple[int, int] = field(repr=False, compare=False)
    """Offsets into `source.code`."""
    statement: tuple[int, int] = field(repr=False, compare=False)
    """Offsets of the statement around the finding; of a compound statement, its header."""


@dataclass
class CheckResult:
    diagnostics: list[Diagnostic]
    files: int
    problems: list[Problem]
    """Files that could not be read, parsed, analysed or written."""
    notices: list[Problem]
    """Places where the analysis stopped at one of its limits; these do not fail a run."""


@dataclass
class FixResult(CheckResult):
    """`diagnostics` are those left once `changes` are written; `fixed` are those that the changes repair."""

    fixed: list[Diagnostic]
    changes: list[FileChange]
    """Generated modules come first."""
    linked: list[frozenset[Path]]
    """Sets of files whose edits belong together, such as a save path and its load."""
