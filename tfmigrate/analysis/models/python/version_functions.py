"""Functions that read and parse version numbers."""

from __future__ import annotations

import re

from tfmigrate.analysis.domain import strings, symbols
from tfmigrate.analysis.domain.facts import Call
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import NONE, UNKNOWN, Const, Symbol, Value
from tfmigrate.analysis.domain.versions import Release, note_probe, of
from tfmigrate.analysis.models.handlers import handles


@handles("keras.version")
def _keras_version(frame: Frame, call: Call) -> Value:
    assert type(call.callee) is Symbol
    return of(frame, call.callee)


@handles("importlib.metadata.version")
def _distribution_version(frame: Frame, call: Call) -> Value:
    name = strings.text_of(call.first()) or ""
    return of(frame, Symbol(name, name.replace("tensorflow", "tf")))


@handles("keras.backend.backend", "keras.config.backend")
def _backend(frame: Frame, call: Call) -> Value:
    return Const("tensorflow")


@handles("importlib.util.find_spec")
def _find_spec(frame: Frame, call: Call) -> Value:
    """As with an import that is tried, Keras 2 counts as installed where code looks for it."""
    name = strings.text_of(call.first()) or ""
    if name.partition(".")[0] not in ("keras", "tf_keras", "tensorflow", "tensorflow_addons"):
        return UNKNOWN
    note_probe(frame)
    return NONE if frame.run.library.keras_release[0] == 3 and symbols.is_missing(name) else Const(name)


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
