"""What a caller may ask of the engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from tfmigrate.analysis.domain.observed import Recording
from tfmigrate.knowledge.releases import NEWEST, Version
from tfmigrate.lint.results import Diagnostic


class Request(Struct, frozen=True):
    """One run. All paths are absolute, with symlinks resolved."""

    targets: Sequence[Path]
    """The files to report on and rewrite."""
    context: Sequence[Path] = ()
    """Other files of the same project, read only for what they tell about the targets."""
    contents: Mapping[Path, bytes] = {}
    """Stand-ins for what is on disk, such as standard input."""
    keras_release: Version = NEWEST
    keras_ops: bool = False
    to_tf_keras: bool = False
    unsafe_fixes: bool = False
    assume_keras_tensors: frozenset[Path] = frozenset()
    recordings: Mapping[Path, Recording] = {}
    cache_dir: Path | None = None
    jobs: int = 1
    keep: Callable[[list[Diagnostic]], list[Diagnostic]] = list
    """Picks the findings that count from all those of a run, in order. The rest are neither reported nor fixed."""
    approves: Callable[[list[Diagnostic]], bool] | None = None
    """Decides on each group of fixes that belong together, of those that `unsafe_fixes` allows."""
    progress: Callable[[str, int, int], None] | None = None
    """Called with a stage's name, the steps done and the steps in all."""
