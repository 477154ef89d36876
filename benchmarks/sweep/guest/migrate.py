"""Checks and fixes each probe as a project of its own, in tfmigrate's interpreter."""

import hashlib
from pathlib import Path

from serving import serve

import tfmigrate
import tfmigrate.rules

OPTIONS = tfmigrate.Options(isolated=True, no_cache=True, unsafe_fixes=True)


def migrate(folder):
    result = tfmigrate.fix(folder, OPTIONS, write=True)
    return {
        "fixed": sorted({it.code for it in result.fixed}),
        "left": sorted({it.code for it in result.diagnostics}),
        "files": {it.name: it.read_text(encoding="utf-8") for it in sorted(folder.glob("*.py"))},
        "error": "; ".join(it.message for it in result.problems) or None,
    }


def fingerprint():
    """The version number stays the same while a rule is written, so kept results go by the source."""
    roots = [*tfmigrate.__path__, *tfmigrate.rules.__path__]
    files = sorted(it for root in roots for it in Path(root).rglob("*") if it.suffix in (".py", ".toml"))
    return hashlib.sha256(b"".join(it.read_bytes() for it in files)).hexdigest()


serve(fingerprint(), migrate)
