"""What the benchmarks of speed share. Linux or macOS."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float
    output: bytes
    errors: bytes


def options(description: str | None, repeat: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    work = Path(tempfile.gettempdir(), "tfmigrate-benchmark")
    parser.add_argument("--work", type=lambda it: Path(it).resolve(), default=work.resolve())
    parser.add_argument("--repeat", type=int, default=repeat)
    return parser


def install(work: Path, *arguments: object) -> Path:
    """Into an environment of its own, since an editable install starts more slowly. Returns the folder of commands."""
    tools = work / "tools"
    subprocess.run(["uv", "venv", "-q", "--allow-existing", "--python", sys.executable, tools], check=True)
    command = ["uv", "pip", "install", "-q", "--compile-bytecode", "--reinstall-package", "tfmigrate"]
    subprocess.run([*command, "--python", tools / "bin" / "python", *map(str, arguments)], check=True)
    return tools / "bin"


def run_once(command: Sequence[object], folder: Path, statuses: Sequence[int] = (0, 1)) -> Cost:
    """CPU time counts the workers too; memory is the peak of the largest process."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{command} exited with {process.returncode}: {errors.read().decode()[:1000]}")
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Cost(usage.ru_utime + usage.ru_stime, wall, peak, output.read(), errors.read())


def against(value: float, target: float) -> str:
    """The last two cells of a row."""
    return f"{value:.3g} | {target:g}{'' if value <= target else ' (missed)'} |"
