"""Check and fix small projects in this process."""

import textwrap

from harness.command import write
from tfmigrate import api

HEADER = "import tensorflow as tf\nfrom tensorflow.keras import layers\n"


def project(folder, files):
    return write(folder, {name: textwrap.dedent(code).lstrip("\n") for name, code in files.items()})


def check(paths, **options):
    result = api.check(paths, api.Options(**{"no_cache": True, **options}))
    assert result.problems == [], result.problems
    return result


def fix(paths, **options):
    result = api.fix(paths, api.Options(no_cache=True, **options), write=True)
    assert result.problems == [], result.problems
    return result


def places(result):
    """Each finding as `file:line code severity`."""
    return [f"{it.path.name}:{it.line} {it.code} {it.severity}" for it in result.diagnostics]
