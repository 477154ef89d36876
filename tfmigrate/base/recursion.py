"""Run code that recurses deeply."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

R = TypeVar("R")

_STACK_BYTES = 250 * 2**20  # only what is used is ever committed; Windows allows no more
_RECURSION_LIMIT = 30_000
_FRAME_WORDS = 2**17
_DEEP = "tfmigrate"
_turn = threading.Lock()


def deeply(action: Callable[[], R]) -> R:
    """Run with room for deep recursion, and without the collector rescanning what is kept.

    Both are settings of the whole process, so threads take turns. An action may change others for its duration.
    """
    if threading.current_thread().name == _DEEP:
        return action()
    outcome: list[Any] = []

    def work() -> None:
        try:
            outcome.append((action(), None))
        except BaseException as error:
            outcome.append((None, error))

    # CPython maps or unmaps memory whenever a call crosses the end of a block of frames, so start a huge block.
    work.__code__ = work.__code__.replace(co_stacksize=_FRAME_WORDS)
    with _turn:
        limit, stack, was_collecting = sys.getrecursionlimit(), threading.stack_size(_STACK_BYTES), gc.isenabled()
        sys.setrecursionlimit(_RECURSION_LIMIT)
        gc.disable()
        try:
            thread = threading.Thread(target=work, name=_DEEP, daemon=True)
            thread.start()
            thread.join()
        finally:
            sys.setrecursionlimit(limit)
            threading.stack_size(stack)
            if was_collecting:
                gc.enable()
    result, error = outcome[0]
    if error:
        raise error
    return result  # type: ignore[no-any-return]


def forget_other_threads() -> None:
    """In a forked process, where a thread that had its turn no longer exists."""
    global _turn
    _turn = threading.Lock()
