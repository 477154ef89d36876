"""Run a command once, on one side, in a fresh copy of that side's project."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from tfmigrate.base.errors import SourceError
from tfmigrate.config.trace_file import TracedFile
from tfmigrate.runtime.guest.project_files import is_support
from tfmigrate.runtime.guest.run.records import OBSERVED, Event, Plan
from tfmigrate.runtime.guest.verify.verdict import Failure, Place, SideName
from tfmigrate.runtime.host.interpreters import executable, repeatable
from tfmigrate.runtime.host.payload import hooked_environment
from tfmigrate.runtime.host.project_copy import copy_project
from tfmigrate.runtime.host.trace_journal import read_journal
from tfmigrate.source.file import load, read

_LAST_LINES = 25
_MASKED_MAGIC = re.compile(r"(?<![\w.])_{2,}(?=;|[ \t]*$)", re.MULTILINE)
_COMPARED = ("step", "epoch", "weights", "evaluate", "predict", "update", "call")
_LIBRARY_FRAME = re.compile(r'^( +)File "[^"]*(?:site-packages|_tfmigrate)[^"]*".*\n(?:\1 +.*\n)*', re.MULTILINE)
_TRACEBACK_LINE = re.compile(r'^ *File "([^"<]+\.py)", line (\d+)|^([^\s:]+\.py):(\d+): ', re.MULTILINE)


def original_name(name: str) -> str:
    """A notebook runs as a script beside it."""
    return name.removesuffix(".py") if name.endswith(".ipynb.py") else name


@dataclass
class Record:
    side: SideName
    root: Path
    events: list[Event] = field(default_factory=list)
    failure: Failure | None = None
    files: dict[str, TracedFile] = field(default_factory=dict)
    """What was observed, if the plan asked for that."""

    @property
    def compared(self) -> list[Event]:
        return [it for it in self.events if it.kind in _COMPARED]

    def place_of(self, event: Event) -> Place:
        return (
            self.place(event.path, event.line, event.title) if event.path else Place(self.side, None, None, event.title)
        )

    def place(self, name: str, number: int, note: str) -> Place:
        """A line of a notebook is named by its cell."""
        path = self.root / original_name(name)
        source = load(path, read(path))
        lines = source.code.split("\n")[:number]
        line, _, cell = source.position(sum(len(it) + 1 for it in lines[:-1]))
        return Place(
            self.side, original_name(name) + f":cell {cell}" * (cell is not None), line, note, lines[-1].strip()
        )


@dataclass
class Side:
    name: SideName
    python: str
    sources: Sequence[Path]
    """The project's folder, and any that supply the files which it lacks."""
    inside: Path
    """The way from there to the folder in which the command starts."""
    stopping: threading.Event = field(default_factory=threading.Event)

    def run(
        self, command: Sequence[str], plan: Plan, timeout: float, contents: Mapping[Path, bytes] | None = None
    ) -> Record:
        """`plan.root` is a scratch folder, in which this run gets its own. `contents` stand in for the user's files."""
        scratch = Path(tempfile.mkdtemp(dir=plan.root))
        root, journal, log = scratch / "project" / self.sources[-1].name, scratch / "journal", scratch / "log"
        journal.mkdir()
        (journal / OBSERVED).mkdir()
        settings = asdict(plan) | {"root": str(root), "journal": str(journal), "on_keras2": self.name == "before"}
        try:
            for source in self.sources:
                copy_project(source, root, contents or {})
            with log.open("wb") as output:
                process = subprocess.Popen(
                    self._words(command, root, plan.originals),
                    cwd=root / self.inside,
                    env=self._environment(scratch, settings),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
        except (OSError, SourceError) as error:
            return Record(self.name, root, [], Failure(self.name, f"cannot start the command: {error}"))
        cause = self._wait(process, timeout)
        lines = [line for part in sorted(journal.glob("*-*")) for line in part.read_text().split("\n")[:-1]]
        events = [msgspec.convert(json.loads(line), Event) for line in lines]  # only `json` reads NaN
        record = Record(self.name, root, events, files=read_journal(journal / OBSERVED).files)
        if fault := next((it.title for it in events if it.kind == "fault"), None):
            record.failure = Failure(self.name, fault)
        elif cause:
            printed = log.read_text(errors="replace").replace(f"{root}{os.sep}", "")
            printed = _LIBRARY_FRAME.sub("", printed)
            last_lines = [it for it in printed.splitlines()[-_LAST_LINES:] if it.strip()]
            record.failure = Failure(self.name, "\n".join([cause, *last_lines]), _failing_place(record, printed))
        return record

    def _wait(self, process: subprocess.Popen[bytes], timeout: float) -> str:
        try:
            for _ in range(round(timeout * 10) or 1):
                if process.poll() is not None or self.stopping.wait(0.1):
                    break
            status = process.poll()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
            process.wait()
        if status is None:
            return f"it timed out after {timeout:g} s; raise --timeout, or lower --steps"
        return f"the command ended with status {status}" if status else ""

    def _words(self, command: Sequence[str], root: Path, originals: Sequence[str]) -> list[str]:
        words = list(command)
        for original in originals:  # a path into the project must not lead out of the copy
            words = [it.replace(original + os.sep, f"{root}{os.sep}") for it in words]
        if words[0] in ("python", "python3"):
            del words[0]
        elif words[0] in ("pytest", "jupyter"):
            words.insert(0, "-m")
        elif not words[0].endswith((".py", ".ipynb")):
            return words
        if words and words[0].endswith(".ipynb"):
            notebook = root / self.inside / words[0]
            code = _MASKED_MAGIC.sub("0", load(notebook, read(notebook)).code)
            Path(f"{notebook}.py").write_text(code, encoding="utf-8")
            words[0] += ".py"
        return [executable(self.python), *words]

    def _environment(self, scratch: Path, settings: dict[str, object]) -> dict[str, str]:
        environment = repeatable(hooked_environment(scratch, "run", settings))
        environment.pop("TF_USE_LEGACY_KERAS", None)
        path = os.pathsep.join([os.path.dirname(executable(self.python)), environment.get("PATH", "")])
        return environment | {"PATH": path}


def _failing_place(record: Record, printed: str) -> list[Place]:
    """The last line of the project's own code that a traceback names."""
    for found in reversed(list(_TRACEBACK_LINE.finditer(printed))):
        name = found[1] or found[3]
        if not os.path.isabs(name) and not is_support(name):
            with contextlib.suppress(SourceError):
                return [record.place(name, int(found[2] or found[4]) or 1, "the error arose there")]
    return []
