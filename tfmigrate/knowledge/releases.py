"""The releases of Keras that findings are worked out for."""

from __future__ import annotations

from typing import TypeAlias

Version: TypeAlias = tuple[int, ...]

_LAST_PATCHES = {3: 3, 4: 1, 5: 0, 6: 0, 7: 0, 8: 0, 9: 2, 10: 0, 11: 3, 12: 4, 13: 2, 14: 1, 15: 1, 16: 0}
KERAS_3 = [(3, minor, patch) for minor, last in _LAST_PATCHES.items() for patch in range(last + 1)]
NEWEST: Version = KERAS_3[-1]
KERAS_2: Version = (2, 15, 0)


def spelled(version: Version) -> str:
    return ".".join(map(str, version))
