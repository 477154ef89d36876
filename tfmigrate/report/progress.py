"""A progress bar that appears only when a run at a terminal takes a while."""

from __future__ import annotations

import os
import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BEFORE_SHOWN = 1.0
_SECONDS_BETWEEN_FRAMES = 0.1


class ProgressBar:
    def __init__(self, hidden: bool) -> None:
        self._is_hidden = hidden or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb"
        self._next_frame = time.monotonic() + _SECONDS_BEFORE_SHOWN
        self._stage = ""
        self._bar: Progress | None = None

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, stage: str, done: int, total: int) -> None:
        is_due = time.monotonic() >= self._next_frame or (self._bar is not None and stage != self._stage)
        if self._is_hidden or not is_due:
            return
        self._bar = self._bar or _started_bar()
        self._bar.update(self._bar.task_ids[0], description=stage, completed=done, total=total, refresh=True)
        self._stage, self._next_frame = stage, time.monotonic() + _SECONDS_BETWEEN_FRAMES


def _started_bar() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,  # A refreshing thread is not safe beside workers that fork.
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    bar.start()
    return bar
