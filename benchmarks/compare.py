"""Time tfmigrate beside pyflakes, ruff and tf_upgrade_v2 on tf-models-official 2.15.0.

    uv run python benchmarks/compare.py

The package is downloaded into --work. tfmigrate is built from this checkout and installed there too, since an editable
install starts more slowly. Every figure is the best of --repeat runs. Linux or macOS.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
PACKAGE = "tf-models-official==2.15.0"
UPGRADE_SUBSET = "official/vision/modeling/backbones"
TYPICAL_FILE = "official/vision/modeling/decoders/fpn.py"
MOST_READ_FILE = "official/modeling/tf_utils.py"
SMALL_FILE = "import tensorflow as tf\n\nx = tf.keras.Input((3,))\ny = tf.exp(x)\n"


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float
    output: bytes


def run_once(command: Sequence[object], folder: Path) -> Cost:
    """CPU time counts the workers too; memory is the peak of the largest process."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            sys.exit(f"{command} exited with {process.returncode}")
        output.seek(0)
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Cost(usage.ru_utime + usage.ru_stime, wall, peak, output.read())


def best_of(repeat: int, command: Sequence[object], folder: Path, prepare: Callable[[], object] = object) -> Cost:
    costs = []
    for _ in range(repeat):
        prepare()
        costs.append(run_once(command, folder))
    return Cost(
        min(it.cpu for it in costs), min(it.wall for it in costs), min(it.megabytes for it in costs), costs[-1].output
    )


def set_up(work: Path) -> tuple[Path, Path]:
    """A fresh copy of the package, and the folder with the tools."""
    tools, original, copy = work / "tools", work / "original", work / "copy"
    python = tools / "bin" / "python"
    subprocess.run(["uv", "venv", "-q", "--allow-existing", "--python", sys.executable, tools], check=True)
    install: list[str | Path] = ["uv", "pip", "install", "-q", "--python", python]
    subprocess.run(
        [*install, "--compile-bytecode", "--reinstall-package", "tfmigrate", CHECKOUT, "pyflakes", "ruff"], check=True
    )
    if not original.exists():
        subprocess.run([*install, "--no-deps", "--target", original, PACKAGE], check=True)
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(original / "official", copy / "official")
    return copy, tools / "bin"


def lines_in(folder: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.py"))


def append_comment(path: Path) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(f"# {time.time_ns()}\n")


def multiplied(copy: Path, times: int) -> Path:
    """The package several times over, each under a name of its own."""
    folder = copy.with_name("multiplied")
    shutil.rmtree(folder, ignore_errors=True)
    for number in range(times):
        for path in (copy / "official").rglob("*.py"):
            target = folder / f"official{number}" / path.relative_to(copy / "official")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(path.read_bytes().replace(b"from official", b"from official%d" % number))
    return folder


def row(name: str, measured: str, ratio: float, unit: str, target: float) -> None:
    verdict = "" if ratio <= target else " (missed)"
    print(f"| {name} | {measured} | {ratio:.3g}{unit} | {target:g}{unit}{verdict} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "tfmigrate-benchmark"))
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--skip-scaling", action="store_true", help="leave out the run on ten times the code")
    options = parser.parse_args()
    copy, tools = set_up(options.work.resolve())
    repeat, tfmigrate = options.repeat, tools / "tfmigrate"
    check = [tfmigrate, "check", "--jobs", 2, "--output-format", "concise"]

    pyflakes = best_of(repeat, [tools / "pyflakes", "official"], copy)
    cold = best_of(repeat, [*check, "--no-cache", "official"], copy)
    speeds = {"pyflakes": pyflakes, "tfmigrate check": cold}
    speeds["ruff"] = best_of(repeat, [tools / "ruff", "check", "--isolated", "--no-cache", "official"], copy)
    print("| Tool | Thousand lines per CPU second |\n|---|---|")
    for name, cost in speeds.items():
        print(f"| {name} | {lines_in(copy) / cost.cpu / 1000:.1f} |")
    if upgrade := shutil.which("tf_upgrade_v2"):
        scratch = options.work.resolve() / "upgraded"
        command = [upgrade, "--intree", UPGRADE_SUBSET, "--outtree", scratch, "--reportfile", os.devnull]
        cost = best_of(repeat, command, copy, lambda: shutil.rmtree(scratch, ignore_errors=True))
        print(f"| tf_upgrade_v2, on {UPGRADE_SUBSET} | {lines_in(copy / UPGRADE_SUBSET) / cost.cpu / 1000:.1f} |")

    print(f"\npyflakes takes {pyflakes.cpu:.2f} s.\n\n| Run | Measured | Ratio | Target |\n|---|---|---|---|")
    row("`--no-cache`, CPU time", f"{cold.cpu:.1f} s", cold.cpu / pyflakes.cpu, " x pyflakes", 4)
    serial = best_of(repeat, [*check, "--no-cache", "--jobs", 1, "official"], copy)
    row("`--no-cache --jobs 1`, CPU time", f"{serial.cpu:.1f} s", serial.cpu / pyflakes.cpu, " x pyflakes", 4)
    row("`--no-cache`, wall time", f"{cold.wall:.1f} s", cold.wall / pyflakes.wall, " x pyflakes", 2.5)
    run_once([*check, "official"], copy)
    warm = best_of(repeat, [*check, "official"], copy)
    row("Warm cache, nothing changed", f"{warm.wall:.2f} s", warm.wall / pyflakes.wall, " x pyflakes", 0.15)
    for label, name in (("a typical file", TYPICAL_FILE), ("the most read file", MOST_READ_FILE)):
        edited = best_of(repeat, [*check, "official"], copy, lambda name=name: append_comment(copy / name))  # type: ignore[misc]
        row(f"Warm cache, {label} edited", f"{edited.wall:.2f} s", edited.wall / pyflakes.wall, " x pyflakes", 0.4)
    if not cold.output == serial.output == warm.output == edited.output:
        sys.exit("the cache or the workers changed the findings")
    fix = best_of(repeat, [tfmigrate, "fix", "--jobs", 2, "--no-cache", "official"], copy)
    row("`fix`, cold, CPU time", f"{fix.cpu:.1f} s", fix.cpu / cold.cpu, " x `check`", 2.5)
    peak = max(cold.megabytes, fix.megabytes)
    row("Peak memory of any process", f"{cold.megabytes:.0f} MB, in `fix` {fix.megabytes:.0f} MB", peak, " MB", 600)

    with tempfile.TemporaryDirectory() as alone:
        Path(alone, "small.py").write_text(SMALL_FILE, encoding="utf-8")
        libcst = best_of(5 * repeat, [tools / "python", "-c", "import libcst"], Path(alone))
        small = best_of(5 * repeat, [tfmigrate, "check", "--no-cache", "small.py"], Path(alone))
        row("One small file", f"{small.wall:.2f} s", small.wall / libcst.wall, " x `import libcst`", 1.6)
    if not options.skip_scaling:
        large = run_once([*check, "--no-cache"], multiplied(copy, 10))
        row("Ten times the code, CPU time", f"{large.cpu:.0f} s", large.cpu / cold.cpu, " x", 11)
        row("Ten times the code, memory", f"{large.megabytes:.0f} MB", large.megabytes / cold.megabytes, " x", 10)


if __name__ == "__main__":
    main()
