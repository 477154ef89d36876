"""Check and fix a set of files. The engine writes nothing but its cache."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfmigrate.engine.options import Request
    from tfmigrate.fixes.copies import Copies
    from tfmigrate.lint.results import CheckResult, FixResult


def check(request: Request) -> CheckResult:
    from tfmigrate.engine.project import Project

    project = Project(request)
    return project.result(project.check())


def fix(request: Request, copies: Copies) -> FixResult:
    """The support code that the fixes need is noted in `copies`, which several requests may share."""
    from tfmigrate.engine.rounds import fix_until_done

    return fix_until_done(request, copies)
