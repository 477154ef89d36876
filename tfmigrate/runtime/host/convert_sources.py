"""Say which files make up each conversion, and what its result is called."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_ENDING = re.compile(r"((\.weights)?\.(h5|hdf5|keras)|\.json|\.ckpt)$", re.IGNORECASE)
_WEIGHTS_BESIDE = tuple(
    f"{middle}.{end}" for middle in (".weights", "_weights", "-weights", "") for end in ("h5", "hdf5")
)


@dataclass
class Source:
    path: Path
    weights: Path | None = None
    problem: str = ""

    @property
    def stem(self) -> str:
        return self.path.name if self.path.is_dir() else _ENDING.sub("", self.path.name) or "model"


def sources_of(given: Sequence[Path]) -> list[Source]:
    """An architecture takes the weights of its name that are given, or else lie beside it, or else follow it."""
    paths = list(dict.fromkeys(Path(os.path.abspath(it)) for it in map(_without_index, given)))
    sources = [Source(it) for it in paths]
    for index, source in enumerate(sources):
        if not source.path.exists() and not os.path.exists(f"{source.path}.index"):
            source.problem = "there is no such file, folder or checkpoint"
        elif source.path.suffix.lower() == ".json":
            beside = [source.path.with_name(source.path.stem + it) for it in _WEIGHTS_BESIDE]
            following = [
                it for it in paths[index + 1 : index + 2] if it.suffix not in (".json", ".keras") and not it.is_dir()
            ]
            candidates = [*(it for it in beside if it in paths), *filter(Path.is_file, beside), *following]
            source.weights = next(iter(candidates), None)
            if source.weights is None:
                source.problem = "it has no weights beside it; give their file after it"
    return [it for it in sources if all(it.path != other.weights for other in sources)]


def _without_index(path: Path) -> Path:
    return path.with_suffix("") if path.suffix == ".index" else path
