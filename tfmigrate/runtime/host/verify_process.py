"""The process that runs one side's code. It imports TensorFlow once, and then serves one request after another."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import signal
import subprocess
import threading
from collections.abc import Iterable
from pathlib import Path

import msgspec

from tfmigrate.runtime.guest.verify.job import Job
from tfmigrate.runtime.guest.verify.verdict import Failure, Reply
from tfmigrate.runtime.host.interpreters import executable, repeatable
from tfmigrate.runtime.host.payload import GUEST

_LAUNCH = f"import sys; sys.path.insert(0, sys.argv[1]); from {GUEST}.verify.main import main; main(sys.argv[2])"
_LAST_LINES = 8


def python_path() -> list[str]:
    return [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]


class Worker:
    def __init__(self, python: str, job: Job, timeout: float) -> None:
        self._python, self._job, self._timeout = python, job, timeout
        self._log = Path(job.scratch, f"{job.side}.log")
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def start(self) -> Failure | None:
        """Returns at once, so that both sides can import TensorFlow together."""
        command = [executable(self._python), "-c", _LAUNCH, self._job.scratch, msgspec.json.encode(self._job).decode()]
        try:
            with self._log.open("ab") as log:
                self._process = subprocess.Popen(
                    command,
                    cwd=self._job.scratch,
                    env=self._environment(),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                )
        except OSError as error:
            return Failure(self._job.side, f"cannot start {self._python}: {error.strerror}. {self._job.setup_advice()}")
        self._replies = queue.SimpleQueue()
        threading.Thread(target=_forward, args=(self._process.stdout, self._replies), daemon=True).start()
        return None

    def wait_until_ready(self) -> Failure | None:
        return self._receive("importing TensorFlow").failure

    def run(self, request: str, title: str) -> Reply:
        if not self._process and (failure := self.start() or self.wait_until_ready()):
            return Reply(failure)
        assert self._process and self._process.stdin
        self._log.write_bytes(b"")  # What earlier builders printed would only mislead.
        with contextlib.suppress(BrokenPipeError):  # The missing reply tells more.
            os.write(self._process.stdin.fileno(), f"{json.dumps(request)}\n".encode())
        return self._receive(f"running {title}")

    def close(self) -> None:
        if self._process and self._process.stdin:
            self._process.kill()
            self._process.wait()
            self._process.stdin.close()
            self._process = None

    def _receive(self, activity: str) -> Reply:
        assert self._process
        try:
            return msgspec.json.decode(self._replies.get(timeout=self._timeout), type=Reply)
        except queue.Empty:
            cause = f"timed out after {self._timeout:g} s while {activity}; raise --timeout"
        except msgspec.DecodeError:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=5)
            last_lines = self._log.read_text(errors="replace").splitlines()[-_LAST_LINES:]
            ending = f"{self._python} ended with status {self._process.returncode} while {activity}"
            if self._process.returncode in (-signal.SIGSEGV, -signal.SIGABRT):
                ending += ". If TensorFlow itself crashed, TF_ENABLE_ONEDNN_OPTS=0 may avoid that"
            cause = "\n".join([ending, *last_lines])
        self.close()
        return Reply(Failure(self._job.side, cause))

    def _environment(self) -> dict[str, str]:
        environment = repeatable(os.environ)
        environment.pop("PYTHONPATH", None)  # The job carries it, to be pointed at this side's code.
        if self._job.side == "after":
            environment.pop("TF_USE_LEGACY_KERAS", None)
        return environment


def _forward(lines: Iterable[bytes], replies: queue.SimpleQueue[bytes]) -> None:
    for line in lines:
        replies.put(line)
    replies.put(b"")
