"""Keep a finding about a saved file only if the file is there, and is Keras 2's. No analysis or cache reads data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from tfmigrate.base.text import relative
from tfmigrate.lint.findings import OLD_FILE, Finding
from tfmigrate.source.roots import project_root
from tfmigrate.source.saved_files import convert_line, is_from_keras2


def with_files_on_disk(findings: Sequence[Finding]) -> Iterator[Finding]:
    for finding in findings:
        if not finding.old_file:
            yield finding
            continue
        folder = Path(finding.path).parent
        places = (start / finding.old_file for start in (folder, project_root(folder) or folder, Path.cwd()))
        if file := next(filter(is_from_keras2, places), None):
            yield replace(
                finding, advice=finding.advice.replace(OLD_FILE, convert_line(relative(file), not file.exists()))
            )
