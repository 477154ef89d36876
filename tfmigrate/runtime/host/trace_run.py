"""Run a command under the trace hook, and keep the trace file up to date while it runs."""

from __future__ import annotations

import contextlib
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from tfmigrate.base.text import counted, printable, relative
from tfmigrate.config.trace_file import write_trace
from tfmigrate.runtime.host.payload import hooked_environment
from tfmigrate.runtime.host.trace_journal import Journal, read_journal

_SAVE_EVERY_SECONDS = 0.5
_INTERRUPT_GRACE_SECONDS = 5


def trace(command: list[str], output: Path, root: Path) -> int:
    if not root.is_dir():
        return _fail(f"--root {root} is not a folder")
    if not shutil.which(command[0]):
        return _fail(f"cannot run {command[0]}: no such command. For a script, write `-- python SCRIPT`")
    try:
        with tempfile.TemporaryDirectory(prefix="tfmigrate-trace-", ignore_cleanup_errors=True) as scratch:
            status, journal = _record(command, output, root, Path(scratch))
    except OSError as error:
        return _fail(f"cannot trace {command[0]} into {output}: {error}")

    status = 128 - status if status < 0 else status  # As a shell reports a signal.
    if all(version.startswith("2.") for version in journal.keras_versions):
        _fail(_why_nothing_was_traced(journal))
        return status or 2
    _summarize(journal, output, status)
    return status


def _record(command: list[str], output: Path, root: Path, scratch: Path) -> tuple[int, Journal]:
    events = scratch / "events"
    events.mkdir()
    write_trace(output, root, {})
    journal, status, size = Journal(), None, 0
    environment = hooked_environment(scratch, "trace", {"root": str(root), "events": str(events)})
    with subprocess.Popen(command, env=environment) as process, _signals_to(process):
        while status is None:
            status = _wait_briefly(process)
            if size != (size := sum(part.stat().st_size for part in events.iterdir())):
                journal = read_journal(events)
                write_trace(output, root, journal.files)  # at once, in case this process is killed as well
    return status, journal


@contextlib.contextmanager
def _signals_to(process: subprocess.Popen[bytes]) -> Iterator[None]:
    def interrupt(*_: object) -> None:
        # Ctrl-C reaches the command by itself; a second signal would cut its clean-up short.
        deadline = threading.Timer(_INTERRUPT_GRACE_SECONDS, process.terminate)
        deadline.daemon = True
        deadline.start()

    previous = {
        signal.SIGINT: signal.signal(signal.SIGINT, interrupt),
        signal.SIGTERM: signal.signal(signal.SIGTERM, lambda *_: process.terminate()),
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _wait_briefly(process: subprocess.Popen[bytes]) -> int | None:
    try:
        return process.wait(_SAVE_EVERY_SECONDS)
    except subprocess.TimeoutExpired:
        return None


def _why_nothing_was_traced(journal: Journal) -> str:
    if journal.keras_versions:
        return f"the command ran on Keras {min(journal.keras_versions)}, but `trace` needs Keras 3"
    return (
        "nothing was traced: the command never imported Keras, "
        "or its Python ignored PYTHONPATH (-I, -E, -S, or a runner that clears the environment)"
    )


def _summarize(journal: Journal, output: Path, status: int) -> None:
    for event in sorted(journal.unrecorded):
        _say(f"not recorded: {event.op} at {relative(Path(event.path))}:{event.line}, {event.reason}")
    sites = {(path, call.line, call.span) for path, file in journal.files.items() for call in file.calls}
    lines = {(path, line) for path, file in journal.files.items() for line, _ in file.lines}
    recorded = f"{counted(len(sites), 'call')} in {counted(len({path for path, _, _ in sites}), 'file')}"
    _say(f"Recorded {recorded} that failed on a KerasTensor, and the values at {counted(len(lines), 'line')}.")
    if status:
        _say(f"The command ended with status {status}; code that it did not reach is missing.")
    _say(f"Use them with: tfmigrate fix --write --trace {shlex.quote(str(output))}")


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)  # Standard output belongs to the command.


def _fail(cause: str) -> int:
    _say(f"error: {cause}")
    return 2
