"""Version numbers are constants, so a guard on them selects the branch that runs on the targeted version."""

from __future__ import annotations

import re

from tfmigrate.analysis.facts import Call
from tfmigrate.analysis.library import strings
from tfmigrate.analysis.library.handlers import handles
from tfmigrate.analysis.state import Frame
from tfmigrate.analysis.values import UNKNOWN, Const, Symbol, Value

_VERSIONS = {("tf", 3): "2.22.0", ("tf", 2): "2.15.1", ("keras", 3): "3.16.0", ("keras", 2): "2.15.0"}


def of(frame: Frame, package: Symbol) -> Value:
    root = package.name.partition(".")[0]
    version = _VERSIONS.get((root, 2 if package.is_keras2 else frame.run.library.keras_version))
    return Const(version) if version else UNKNOWN


@handles("keras.version")
def _keras_version(frame: Frame, call: Call) -> Value:
    assert type(call.callee) is Symbol
    return of(frame, call.callee)


@handles("importlib.metadata.version")
def _distribution_version(frame: Frame, call: Call) -> Value:
    name = strings.text_of(call.first()) or ""
    return of(frame, Symbol(name, name.replace("tensorflow", "tf")))


class Release(tuple[int, ...]):
    """A parsed version, which compares as the version classes do."""

    def field(self, name: str) -> Value:
        fields = {"major": self[0], "minor": self[1], "micro": self[2], "release": tuple(self)}
        return Const(fields[name]) if name in fields else UNKNOWN


@handles(
    "packaging.version.parse",
    "packaging.version.Version",
    "pkg_resources.parse_version",
    "distutils.version.LooseVersion",
    "distutils.version.StrictVersion",
    "looseversion.LooseVersion",
)
def _parse(frame: Frame, call: Call) -> Value:
    found = re.match(r"\d{1,9}(\.\d{1,9})*", strings.text_of(call.first()) or "")
    return Const(Release([*map(int, found[0].split(".")), 0, 0][:3])) if found else UNKNOWN
