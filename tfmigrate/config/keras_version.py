"""Which release of Keras the code must run on: the newest that the setting, or else the project's pin, allows."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from tfmigrate.base.errors import UsageError
from tfmigrate.knowledge.releases import KERAS_2, KERAS_3, NEWEST, Version, spelled
from tfmigrate.source.roots import packaging_of, project_roots

_PIN = re.compile(
    r"""(?:^|["'\s])keras(?:\[[^\]]*\])?\s*"""
    r"""(?:=\s*["'](?P<poetry>[^"']*)|\(?(?P<pip>(?:[<>=!~]=?\s*\d[\w.*]*[, ]*)+))""",
    re.IGNORECASE,
)


def named(setting: int | str, origin: str) -> Version:
    if not re.fullmatch(r"[23](\.\d+){0,2}", str(setting)):
        raise UsageError(f'{origin} is `{setting}`; give 2, 3, or a release of Keras such as "3.10"')
    given = tuple(map(int, str(setting).split(".")))
    return max((it for it in (KERAS_2, *KERAS_3) if it[: len(given)] == given), default=(*given, 0)[:3])


def pinned(files: Iterable[Path]) -> Version:
    """A pin on Keras 2 is what a migration leaves behind, so it does not count."""
    roots = {root or folder for folder, root in project_roots(file.parent for file in files).items()}
    return max((_pinned_in(root) for root in roots), default=NEWEST)


def _pinned_in(root: Path) -> Version:
    lists = [
        it.read_text(encoding="utf-8-sig", errors="replace") for it in root.glob("requirements*.txt") if it.is_file()
    ]
    text = re.sub(r"#.*", "", "\n".join([packaging_of(root), *lists]))
    allowed = (_allowed(found["pip"] or _from_poetry(found["poetry"])) for found in _PIN.finditer(text))
    return max((release for releases in allowed for release in releases), default=NEWEST)


def _from_poetry(constraint: str) -> str:
    return re.sub(r"^(?=\d)", "==", re.sub(r"^~(\d+\.\d+).*", r"\1.*", constraint.replace("^", ">=")))


def _allowed(specifier: str) -> list[Version]:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        wanted = SpecifierSet(specifier)
    except InvalidSpecifier:
        return []
    return [it for it in KERAS_3 if spelled(it) in wanted]
