"""Find the plants that really fail, by running each package's own tests on TensorFlow 2.15. Writes confirmed.txt,
where it leaves the rows that end in `read` alone.

    uv run python benchmarks/recall/survey.py

Of the plants that fail, a seeded sample is kept. Each loop plant, and a few of every other kind, is then written into
the package, and its test has to raise that kind's error with it, and not without. It takes about an hour.
"""

from __future__ import annotations

import argparse
import os
import random
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from plants import CONFIRMED, KINDS, TESTED, download, edited, is_test, plants_in

KEPT_PER_KIND = 30
RUN_PER_KIND = 2
FILES_PER_PROCESS = 25


def environment(package: str, work: Path) -> Path:
    folder = work / f"venv-{package.partition('=')[0]}"
    if not folder.exists():
        needed = [package, *TESTED[package], "tensorflow==2.15.1", "pytest", "pytest-timeout", "setuptools<80"]
        subprocess.run(["uv", "venv", "-q", "--python", "3.11", folder], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--python", folder, *needed], check=True)
    return folder / "bin" / "python"


def run_tests(python: Path, folder: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
    variables = {"PYTHONPATH": f"{folder}{os.pathsep}{Path(__file__).parent}", "PROBE_LOG": f"{folder}.log"}
    variables["NO_GCE_CHECK"] = "true"  # or TensorFlow looks for a cloud host whenever a test names a bucket
    variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    options = ["-q", "--import-mode=importlib", "--continue-on-collection-errors", "-p", "no:cacheprovider"]
    options += ["-p", "pytest_timeout", "-p", "probe"]
    command = [python, "-m", "pytest", *options, *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)


def probe(python: Path, folder: Path) -> dict[tuple[str, str], str]:
    """The kind and place of each plant that would fail, with a test that shows it."""
    copy = folder.with_name(f"probed-{folder.name}")
    if not copy.exists():
        shutil.copytree(folder, copy)
        paths = sorted(path.relative_to(folder) for path in folder.rglob("*.py"))
        for path in (it for it in paths if not is_test(it)):
            probes = {edit for plant in plants_in(folder, path) for edit in plant.probe}
            (copy / path).write_bytes(edited((folder / path).read_bytes(), list(probes)))
        tests = [path for path in paths if re.fullmatch(r"test_.*|.*_test", path.stem)]
        for start in range(0, len(tests), FILES_PER_PROCESS):
            batch = tests[start : start + FILES_PER_PROCESS]
            run_tests(python, copy, "--timeout=20", "--tb=no", *batch)
    rows = [line.split(" ", 2) for line in Path(f"{copy}.log").read_text().splitlines()]
    return {(kind, place): test for kind, place, test in reversed(rows)}


def fails_only_when_planted(python: Path, folder: Path, kind: str, place: str, test: str) -> bool:
    path = Path(place.partition(":")[0])
    plant = next(it for it in plants_in(folder, path) if (it.kind, it.place) == (kind, place))
    code, run = (folder / path).read_bytes(), ("--timeout=60", "--tb=short", test)
    try:
        (folder / path).write_bytes(edited(code, plant.edits))
        output = run_tests(python, folder, *run).stdout
    finally:
        (folder / path).write_bytes(code)
    shows = re.compile(KINDS[kind][1]).search
    return bool(shows(output)) and not shows(run_tests(python, folder, *run).stdout)


def survey(package: str, work: Path) -> list[str]:
    python, folder = environment(package, work), download(package, work)
    failing, rows = probe(python, folder), []
    for kind in KINDS:
        places = sorted(place for its_kind, place in failing if its_kind == kind)
        random.Random(0).shuffle(places)
        for index, place in enumerate(places[:KEPT_PER_KIND]):
            is_run = kind == "loop" or index < RUN_PER_KIND
            if is_run and not fails_only_when_planted(python, folder, kind, place, failing[kind, place]):
                print(f"not confirmed: {package} {kind} {place}", flush=True)
            else:
                rows.append(f"{package} {kind} {place} {'run' if is_run else 'probed'}")
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("packages", nargs="*", default=list(TESTED))
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir()) / "tfmigrate-recall")
    options = parser.parse_args()
    for package in options.packages:
        rows = survey(package, options.work.resolve())
        others = [it for it in CONFIRMED.read_text().splitlines() if it.split()[0] != package or it.endswith("read")]
        CONFIRMED.write_text("".join(f"{row}\n" for row in sorted(others + rows, key=lambda it: it.split()[0])))


if __name__ == "__main__":
    main()
