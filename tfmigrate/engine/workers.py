"""Do a job for each of many files, in worker processes where that pays. A crash costs one file."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from tfmigrate.base.recursion import deeply, forget_other_threads

R = TypeVar("R")

_MOST_PER_BATCH = 8
_CODE_WORTH_A_PROCESS = 150_000
_SPAWNING_COST = 6
"""In forks."""

_job: Callable[[str], Any]


class Crash(Struct, frozen=True):
    cause: str


class Each(Protocol):
    def __call__(
        self, stage: str, job: Callable[[str], R], codes: Mapping[str, str]
    ) -> Iterator[tuple[str, R | Crash]]: ...


def worth_starting(jobs: int, characters: int) -> int:
    """How many processes to share this much code among."""
    return max(1, min(jobs, characters // (_CODE_WORTH_A_PROCESS * (1 if _may_fork() else _SPAWNING_COST)) + 1))


def _may_fork() -> bool:
    """Forked workers inherit the project instead of unpickling it, but also the locks that other threads hold."""
    return sys.platform == "linux" and threading.current_thread() is threading.main_thread()


def for_each(job: Callable[[str], R], paths: Sequence[str], processes: int) -> Iterator[tuple[str, R | Crash]]:
    """Each path with its result, in no particular order."""
    size = max(1, min(_MOST_PER_BATCH, len(paths) // (4 * processes)))
    batches = [paths[start : start + size] for start in range(0, len(paths), size)]
    if processes > 1 and len(batches) > 1:
        lost = [path for batch in (yield from _in_pool(job, batches, processes)) for path in batch]
        # Some worker died. One at a time, the file that kills it is the first without a result.
        while lost:
            lost = [batch[0] for batch in (yield from _in_pool(job, [[path] for path in lost], 1))]
            if lost:
                yield lost.pop(0), Crash("its worker process died")
        return
    for batch in batches:
        yield from deeply(partial(_in_turn, job, batch))


def _in_pool(job: Callable[[str], R], batches: Sequence[Sequence[str]], processes: int) -> Any:
    """Yield the results, and return the batches that have none."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if _may_fork() else "spawn")
    pool = ProcessPoolExecutor(min(processes, len(batches)), context, _adopt, (job,))
    futures: list[Any] = []
    lost = []
    try:
        with suppress(BrokenProcessPool):
            futures.extend(pool.submit(_run_batch, batch) for batch in batches)
        for batch, future in zip(batches, futures, strict=False):
            try:
                yield from future.result()
            except BrokenProcessPool:
                lost.append(batch)
    finally:
        pool.shutdown(cancel_futures=True)
    return [*lost, *batches[len(futures) :]]


def _adopt(job: Callable[[str], Any]) -> None:
    import signal

    global _job
    _job = job
    forget_other_threads()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports the interruption
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.freeze()


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its workers."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_batch(paths: Sequence[str]) -> list[tuple[str, Any]]:
    return deeply(partial(_in_turn, _job, paths))


def _in_turn(job: Callable[[str], R], paths: Sequence[str]) -> list[tuple[str, R | Crash]]:
    results = []
    for path in paths:
        results.append((path, _guarded(job, path)))
        if len(paths) > 1:  # only over what this file allocated, while that is still in the processor's cache
            gc.collect(0)
    return results


def _guarded(job: Callable[[str], R], path: str) -> R | Crash:
    try:
        return job(path)
    except Exception as error:
        return Crash(describe(error))


def describe(error: BaseException) -> str:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" in {trace.tb_frame.f_globals.get('__name__')}, line {trace.tb_lineno}" if trace else ""
    return f"{type(error).__name__}{place}: {error}"
