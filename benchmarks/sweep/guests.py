"""Sends programs to a script of guest/ in another interpreter, and keeps the replies."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SCRIPTS = Path(__file__).with_name("guest")
# TensorFlow slows down as traced graphs pile up.
PROGRAMS_PER_PROCESS = 250

Files = dict[str, str]


class Guest:
    def __init__(self, python: Path, script: str, work: Path, jobs: int) -> None:
        self.command, self.work, self.jobs = [python, SCRIPTS / script], work, jobs
        work.mkdir(parents=True, exist_ok=True)
        process, self.version = self._start()
        process.kill()
        process.communicate()
        self._salt = [self.version, *((SCRIPTS / it).read_text() for it in (script, "recording.py"))]

    def ask(self, programs: dict[str, Files]) -> dict[str, dict]:
        """The reply to each program. Only those that have none in the work folder are run."""
        paths = {name: self._path(files) for name, files in programs.items()}
        missing = list({path: programs[name] for name, path in paths.items() if not path.exists()}.items())
        if missing:
            print(f"{self.command[1].stem} {len(missing)} programs: {self.version}", file=sys.stderr)
        with ThreadPoolExecutor(self.jobs) as pool:
            list(pool.map(self._work_off, [missing[start :: self.jobs] for start in range(self.jobs)]))
        return {name: json.loads(path.read_text()) for name, path in paths.items()}

    def _path(self, files: Files) -> Path:
        return self.work / f"{hashlib.sha256(json.dumps([self._salt, files]).encode()).hexdigest()[:32]}.json"

    def _start(self) -> tuple[subprocess.Popen, str]:
        environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONHASHSEED": "0", "TF_CPP_MIN_LOG_LEVEL": "2"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with (self.work / "guest.log").open("w") as log:
            process = subprocess.Popen(self.command, **pipes, stderr=log, env=environment, text=True)
        if not (version := process.stdout.readline()):
            sys.exit(f"{self.command[0]} could not start {self.command[1].name}: see {log.name}")
        return process, json.loads(version)

    def _work_off(self, queue: list[tuple[Path, Files]]) -> None:
        while queue:
            process, _ = self._start()
            for _ in range(min(len(queue), PROGRAMS_PER_PROCESS)):
                path, files = queue.pop(0)
                print(json.dumps(files), file=process.stdin, flush=True)
                reply = process.stdout.readline()
                path.write_text(reply or json.dumps({"error": "Crash: the process died or hung"}))
                if not reply:
                    break
            process.kill()
            process.communicate()
