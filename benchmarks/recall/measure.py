"""Measure recall: plant each fault of confirmed.txt alone, and see whether its rule reports something new.

    uv run python benchmarks/recall/measure.py

It takes about twenty minutes. docs/accuracy.md has the method and the figures.
"""

from __future__ import annotations

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from plants import CONFIRMED, KINDS, download, edited, plants_in

from tfmigrate import api


def reported(target: Path, code: str) -> dict[tuple[Path, int], str]:
    result = api.check([target], api.Options(select=[code]))
    return {(it.path, it.line): it.severity for it in result.diagnostics}


def outcome(folder: Path, kind: str, place: str, before: dict[tuple[Path, int], str]) -> str:
    path = Path(place.partition(":")[0])
    plant = next(it for it in plants_in(folder, path) if (it.kind, it.place) == (kind, place))
    code = (folder / path).read_bytes()
    try:
        (folder / path).write_bytes(edited(code, plant.edits))
        # A loop's fault may be reported where the shape changes, which can be another file.
        after = reported(folder if kind == "loop" else folder / path, KINDS[kind][0])
    finally:
        (folder / path).write_bytes(code)
    return min((severity for at, severity in after.items() if at not in before), default="missed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    rows = [line.split() for line in CONFIRMED.read_text().splitlines()]
    parser.add_argument("packages", nargs="*", default=list(dict.fromkeys(row[0] for row in rows)))
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir()) / "tfmigrate-recall")
    options = parser.parse_args()
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for package in options.packages:
        folder = download(package, options.work.resolve())
        (folder / "pyproject.toml").write_text("[tool.tfmigrate]\n")
        for kind, (code, _) in KINDS.items():
            places = [row[2] for row in rows if row[:2] == [package, kind]]
            before = reported(folder, code) if places else {}
            for place in places:
                result = outcome(folder, kind, place, before)
                totals[kind][result] += 1
                print(package, kind, place, result, flush=True)
    for kind, counts in totals.items():
        found = counts.total() - counts["missed"]
        print(f"{kind}: {found} of {counts.total()} found ({found / counts.total():.0%}), {counts['error']} as errors")


if __name__ == "__main__":
    main()
