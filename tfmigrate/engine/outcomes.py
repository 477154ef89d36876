"""The analyses that a workspace keeps, and which of them still hold."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from tfmigrate.engine.cache import Cache
from tfmigrate.engine.records import Unit
from tfmigrate.engine.units import Keys, Library

_MOST_FOR_A_ROOT = 6


class Outcomes:
    def __init__(self, cache: Cache, encoded: dict[str, msgspec.Raw]) -> None:
        self._cache, self._encoded = cache, encoded
        self._units: dict[str, list[Unit]] = {}
        self._renewed: set[str] = set()
        self._latest: tuple[Library | None, frozenset[str]] = None, frozenset()
        """The roots whose units are known to hold, and for which version of the project."""

    def copy(self) -> Outcomes:
        other = copy.copy(self)
        other._units, other._renewed = dict(self._units), set()
        return other

    @property
    def has_news(self) -> bool:
        return bool(self._renewed)

    def drop_outdated(self, library: Library, roots: Sequence[str]) -> None:
        """Those of runs with other settings stay for those runs."""
        before, sound = self._latest
        self._latest, edited = (library, frozenset(roots)), library.edited_since(before)
        for path in roots:
            units = self._units[path] if path in self._units else self._cache.units_in(self._encoded.get(path))
            if edited is not None and path in sound and all(it.read.keys().isdisjoint(edited) for it in units):
                continue
            self._units[path] = [it for it in units if it.context != library.context or self._holds(library, path, it)]

    def _holds(self, library: Library, path: str, unit: Unit) -> bool:
        outdated = library.outdated_reads(unit)
        if not library.still_holds(path, unit, outdated):
            return False
        for other in outdated:  # so that the next check need not decode the file
            unit.read[other].stamp = library.entries[other].stamp
            self._renewed.add(path)
        return True

    def matching(self, library: Library, path: str, known: Keys) -> Unit | None:
        for unit in self._units[path]:
            wanted = {key: known[key] for key in unit.asked_keys.intersection(known)}
            if unit.context == library.context and unit.known_keys == wanted:
                return unit
        return None

    def add(self, path: str, unit: Unit) -> None:
        self._units[path] = [*self._units[path], unit][-_MOST_FOR_A_ROOT:]
        self._renewed.add(path)

    def encoded(self) -> dict[str, msgspec.Raw]:
        # MessagePack holds no file name that is not UTF-8. Such a file, and what reads it, is analysed in every run.
        while self._renewed:
            with suppress(UnicodeEncodeError):
                path = self._renewed.pop()
                self._encoded[path] = msgspec.Raw(msgspec.msgpack.encode(self._units[path]))
        return self._encoded
