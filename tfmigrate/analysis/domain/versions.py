"""Version numbers are constants, so a guard on them selects the branch that runs on the targeted version."""

from __future__ import annotations

from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Const, Symbol, Value
from tfmigrate.knowledge.releases import KERAS_2, spelled

_TENSORFLOW = {3: "2.22.0", 2: "2.15.1"}


def note_probe(frame: Frame) -> None:
    frame.run.probes_version |= frame.module is frame.run.root


def of(frame: Frame, package: Symbol) -> Value:
    root = package.name.partition(".")[0]
    release = KERAS_2 if package.is_keras2 else frame.run.library.keras_release
    version = {"keras": spelled(release), "tf": _TENSORFLOW[release[0]]}.get(root)
    if version:
        note_probe(frame)
    return Const(version) if version else UNKNOWN


class Release(tuple[int, ...]):
    """A parsed version, which compares as the version classes do."""

    def field(self, name: str) -> Value:
        fields = {"major": self[0], "minor": self[1], "micro": self[2], "release": tuple(self)}
        return Const(fields[name]) if name in fields else UNKNOWN
