"""Run a command once, on one side, in a fresh copy of that side's project."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec

from tfmigrate.base.errors import SourceError
from tfmigrate.runtime.guest.run.records import Event, Plan
from tfmigrate.runtime.guest.verify.verdict import Failure, Place, SideName
from tfmigrate.runtime.host.payload import hooked_environment
from tfmigrate.runtime.host.project_copy import copy_project
from tfmigrate.source.file import load, read

_LAST_LINES = 25
_MASKED_MAGIC = re.compile(r"(?<![\w.])_{2,}(?=;|[ \t]*$)", re.MULTILINE)
_FROM_NOTEBOOK = ".ipynb.py"


@dataclass
class Record:
    root: Path
    events: list[Event]
    failure: Failure | None

    def place(self, side: SideName, event: Event) -> Place:
        """A line of a notebook is named by its cell."""
        if not event.path:
            return Place(side, None, None, event.title)
        path = self.root / event.path.replace(_FROM_NOTEBOOK, ".ipynb")
        source = load(path, read(path))
        lines = source.code.split("\n")
        line, _, cell = source.position(sum(len(it) + 1 for it in lines[: event.line - 1]))
        name = path.relative_to(self.root).as_posix() + f":cell {cell}" * (cell is not None)
        return Place(side, name, line, event.title, lines[event.line - 1].strip())


@dataclass
class Side:
    name: SideName
    python: str
    sources: Sequence[Path]
    """The project's folder, and any that supply the files which it lacks."""
    inside: Path
    """The way from there to the folder in which the command starts."""
    stopping: threading.Event = field(default_factory=threading.Event)

    def run(self, command: Sequence[str], plan: Plan, timeout: float) -> Record:
        """`plan.root` is a scratch folder, in which this run gets its own."""
        scratch = Path(tempfile.mkdtemp(dir=plan.root))
        root, journal, log = scratch / "project" / self.sources[-1].name, scratch / "journal", scratch / "log"
        journal.mkdir()
        settings = asdict(plan) | {"root": str(root), "journal": str(journal), "on_keras2": self.name == "before"}
        try:
            for source in self.sources:
                copy_project(source, root)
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
            return Record(root, [], Failure(self.name, f"cannot start the command: {error}"))
        cause = self._wait(process, timeout)
        lines = [line for part in sorted(journal.iterdir()) for line in part.read_text().split("\n")[:-1]]
        events = [msgspec.convert(json.loads(line), Event) for line in lines]  # only `json` reads NaN
        if fault := next((it.title for it in events if it.kind == "fault"), None):
            cause = fault
        elif cause:
            printed = log.read_text(errors="replace").replace(f"{root}{os.sep}", "").splitlines()
            cause = "\n".join([cause, *(it for it in printed[-_LAST_LINES:] if it.strip())])
        return Record(root, events, Failure(self.name, cause) if cause else None)

    def _wait(self, process: subprocess.Popen[bytes], timeout: float) -> str:
        for _ in range(round(timeout * 10) or 1):
            if process.poll() is not None or self.stopping.wait(0.1):
                break
        status = process.poll()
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
        return [self._executable, *words]

    @property
    def _executable(self) -> str:
        return os.path.abspath(shutil.which(self.python) or self.python)

    def _environment(self, scratch: Path, settings: dict[str, object]) -> dict[str, str]:
        # GPUs round differently from run to run, and both sides would claim all of their memory.
        defaults = {"CUDA_VISIBLE_DEVICES": "-1", "TF_CPP_MIN_LOG_LEVEL": "3", "MPLBACKEND": "agg"}
        environment = defaults | hooked_environment(scratch, "run", settings)
        environment.pop("TF_USE_LEGACY_KERAS", None)
        path = os.pathsep.join([os.path.dirname(self._executable), environment.get("PATH", "")])
        return environment | {"KERAS_BACKEND": "tensorflow", "PYTHONHASHSEED": "0", "PATH": path}
