"""Functions that read and parse version numbers."""

from __future__ import annotations

import re

from tfmigrate.analysis.domain import strings
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Const, Symbol, Value
from tfmigrate.analysis.domain.versions import Release, of
from tfmigrate.analysis.models.handlers import handles


@handles("keras.version")
def _keras_version(frame: Frame, call: Call) -> Value:
    assert type(call.callee) is Symbol
    return of(frame, call.callee)


@handles("importlib.metadata.version")
def _distribution_version(frame: Frame, call: Call) -> Value:
    name = strings.text_of(call.first()) or ""
    return of(frame, Symbol(name, name.replace("tensorflow", "tf")))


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
