"""Time tfmigrate beside pyflakes on tf-models-official 2.15.0.

    uv run python benchmarks/compare.py

The package is downloaded into --work. The runs take turns, and every figure is the best of --repeat rounds.
"""

from __future__ import annotations

import ast
import random
import re
import shutil
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from measuring import CHECKOUT, Cost, against, install, options, run_once

sys.path.append(str(CHECKOUT / "tests"))
from harness.editor import Editor, span  # noqa: E402

PACKAGE = "tf-models-official==2.15.0"
LEAF = "official/vision/modeling/decoders/fpn_test.py"
WIDELY_USED = "official/modeling/tf_utils.py"
NEW_FILE = "import tensorflow as tf\n\nfrom official.modeling import tf_utils\n\ntf_utils.get_shape_list(tf.ones(2))\n"
FUNCTIONS = 50


def fresh_copy(work: Path) -> Path:
    original, copy = work / "original", work / "copy"
    if not original.exists():
        install(work, "--no-deps", "--target", original, PACKAGE)
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(original / "official", copy / "official", ignore=shutil.ignore_patterns("__pycache__"))
    return copy


def one_round(number: int, tools: Path, copy: Path) -> dict[str, Cost]:
    check = [tools / "tfmigrate", "check", "--jobs", 2, "--output-format", "concise", "--quiet", "official"]

    def after_adding(name: str, text: str) -> Cost:
        with (copy / name).open("a", encoding="utf-8") as file:
            file.write(text)
        return run_once(check, copy)

    return {
        "pyflakes": run_once([tools / "pyflakes", "official"], copy),
        "cold": run_once([*check, "--no-cache"], copy),
        "unchanged": run_once(check, copy),
        "leaf": after_adding(LEAF, f"added_{number} = {number}\n"),
        "widely used": after_adding(WIDELY_USED, f"added_{number} = {number}\n"),
        "new": after_adding(f"official/vision/added_{number}.py", NEW_FILE),
    }


def server_delays(tools: Path, copy: Path) -> tuple[list[float], float]:
    """From a statement typed before a function's last one to its diagnostics; and the server's peak memory."""
    places = [
        (str(path.relative_to(copy)), last.lineno - 1, last.col_offset)
        for path in sorted(copy.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.FunctionDef) and (last := node.body[-1]).lineno > node.lineno
        if not getattr(last, "decorator_list", None)
    ]
    editor, delays = Editor(copy, command=(tools / "tfmigrate", "server", "--jobs", 2)), []
    for name, line, indentation in random.Random(0).sample(places, FUNCTIONS):
        editor.open(name)
        before = [it.code for it in editor.diagnostics(name)]
        started = time.perf_counter()
        editor.type(name, span(line, 0), " " * indentation + "added = 1\n")
        editor.await_version(name)
        delays.append(time.perf_counter() - started)
        if [it.code for it in editor.diagnostics(name)] != before:
            print(f"The statement changed the findings in {name}.", file=sys.stderr)
        editor.close(name)
    status = Path(f"/proc/{editor.process.pid}/status")
    peak = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    editor.quit()
    return delays, int(peak[1]) / 2**10 if peak else 0


def main() -> None:
    arguments = options(__doc__, repeat=5).parse_args()
    tools, copy = install(arguments.work, CHECKOUT, "pyflakes"), fresh_copy(arguments.work)
    run_once([tools / "tfmigrate", "check", "official"], copy)
    costs: defaultdict[str, list[Cost]] = defaultdict(list)
    servers = []
    for number in range(arguments.repeat):
        for name, cost in one_round(number, tools, copy).items():
            costs[name].append(cost)
        servers.append(server_delays(tools, copy))
    pyflakes = costs.pop("pyflakes")
    if len({it.output for runs in costs.values() for it in runs}) > 1:
        sys.exit("the cache changed the findings")
    fix = run_once([tools / "tfmigrate", "fix", "--jobs", 2, "--no-cache", "official"], copy)

    unit = min(it.wall for it in pyflakes)
    wall = {name: min(it.wall for it in runs) for name, runs in costs.items()}
    cpu, delays = min(it.cpu for it in costs["cold"]), min((it for it, _ in servers), key=statistics.median)
    print(f"pyflakes takes {unit:.2f} s.\n\n| Run | Seconds | Times pyflakes | Target |\n|---|---|---|---|")
    print(f"| Cold, CPU | {cpu:.3g} | {against(cpu / min(it.cpu for it in pyflakes), 3.2)}")
    for name, seconds, target in [
        ("Cold, wall time on 2 cores", wall["cold"], 1.7),
        ("Nothing changed", wall["unchanged"], 0.1),
        ("A statement added to a leaf file", wall["leaf"], 0.15),
        ("A statement added to the widely used `tf_utils.py`", wall["widely used"], 0.25),
        ("A new file", wall["new"], 0.25),
        (f"In the server, a statement added in a function; median of {FUNCTIONS}", statistics.median(delays), 0.03),
    ]:
        print(f"| {name} | {seconds:.3g} | {against(seconds / unit, target)}")
    checking, serving = max(it.megabytes for runs in costs.values() for it in runs), max(it for _, it in servers)
    slow = statistics.quantiles(delays, n=10)[-1]
    print(f"\nThe server's 90th percentile is {slow:.2g} s, and its worst {max(delays):.2g} s.")
    print(f"A cold `fix` takes {fix.cpu / cpu:.2g} times the CPU of `check`.")
    print(
        f"Peak memory: {checking:.0f} MB in `check`, {fix.megabytes:.0f} MB in `fix`, {serving:.0f} MB in the server."
    )


if __name__ == "__main__":
    main()
