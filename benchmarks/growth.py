"""Measure what ten times the input costs, and how soon input past a limit is refused.

    uv run python benchmarks/growth.py [KIND ...]

CPU time is that of a whole run in one process, and the best of --repeat runs.
"""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable
from pathlib import Path

from measuring import CHECKOUT, Cost, against, install, options, run_once

HEADER = "import tensorflow as tf\n\nx = tf.keras.Input((2,))\n"
FAULT = "tf.exp(x)\n"


def repeated(count: int, template: str) -> str:
    return "".join(template.format(n=number, next=number + 1) for number in range(count))


def files(count: int) -> dict[str, str]:
    body = HEADER + "from . import shared\n" + repeated(10, "def f{n}(a):\n    return shared.grow(a)\n") + "f0(x)\n"
    shared = {"p/__init__.py": "", "p/shared.py": "import tensorflow as tf\ndef grow(a):\n    return tf.exp(a)\n"}
    return shared | {f"p/m{number}.py": body + FAULT for number in range(count)}


def lines(count: int) -> dict[str, str]:
    layer = (
        "class L{n}(tf.keras.layers.Layer):\n"
        "    def build(self, shape):\n        self.dense = tf.keras.layers.Dense(2)\n"
        "    def call(self, a):\n        return tf.nn.relu(self.dense(a)) + {n}\n"
        "def f{n}(a):\n    model = tf.keras.Model(a, L{n}()(a))\n    model.compile('sgd', 'mse')\n    return model\n"
        "f{n}(x)\n"
    )
    return {"a.py": HEADER + repeated(count // 10, layer) + FAULT}


def call_depth(count: int) -> dict[str, str]:
    chain = repeated(count, "def f{n}(a):\n    return f{next}(a)\n")
    return {"a.py": f"{HEADER}{chain}def f{count}(a):\n    return tf.exp(a)\nf0(x)\n"}


def branches(count: int) -> dict[str, str]:
    branch = "    if flags.a{n}:\n        a = tf.keras.layers.Dense({n})(a)\n    else:\n        b{n} = a\n"
    return {"a.py": f"{HEADER}def f(a, flags):\n{repeated(count, branch)}    return tf.exp(a)\nf(x, unknown)\n"}


def findings(count: int) -> dict[str, str]:
    faults = "y{n} = tf.exp(x)\ns{n} = x.shape.as_list()\n"
    faults += "@tf.function\ndef f{n}(a):\n    return tf.constant([tf.shape(a)[0]])\n"
    return {"a.py": HEADER + repeated(count // 3 + 1, faults)}


def notebook_cells(count: int) -> dict[str, str]:
    sources = [HEADER, *(f"!ls\ny{number} = {FAULT}" for number in range(count))]
    cells = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": it.splitlines(True)} for it in sources]
    return {"a.ipynb": json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)}


KINDS: dict[Callable[[int], dict[str, str]], int] = {
    files: 200,
    lines: 3000,
    call_depth: 1000,
    branches: 1000,
    findings: 900,
    notebook_cells: 600,
}
PAST_A_LIMIT = {
    "too large": "x = 1\n" * 400_000,
    "brackets are nested": "x = " + "[" * 5000 + "]" * 5000,
    "expression is too long": "x = 1" + " + x" * 100_000,
    "elif clauses": "if x: pass\n" + "elif x: pass\n" * 50_000,
}


def run_on(contents: dict[str, str], command: list[object], folder: Path, *statuses: int) -> Cost:
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return run_once([*command, "--no-cache", "--jobs", 1], folder, statuses)


def main() -> None:
    parser = options(__doc__, repeat=3)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(it.__name__ for it in KINDS))
    arguments = parser.parse_args()
    tfmigrate, folder = install(arguments.work, CHECKOUT) / "tfmigrate", arguments.work / "grown"
    print("| Ten times the | From | Command | Seconds | Times the CPU | Target |\n|---|---|---|---|---|---|")
    for make, count in KINDS.items():
        for command in ("check", "fix") if make.__name__ in arguments.kinds or not arguments.kinds else ():
            rounds = [
                [run_on(make(it), [tfmigrate, command], folder, 1).cpu for it in (count, 10 * count)]
                for _ in range(arguments.repeat)
            ]
            small, large = map(min, zip(*rounds, strict=True))
            row = f"| {make.__name__.replace('_', ' ')} | {count:,} | `{command}` | {small:.2f}, {large:.2f} |"
            print(row, against(large / small, 11), flush=True)
    for words, code in PAST_A_LIMIT.items():
        cost = run_on({"a.py": HEADER + code}, [tfmigrate, "check"], folder, 2)
        assert words.encode() in cost.errors
        print(f"Refused in {cost.wall:.2f} s: {cost.errors.decode().splitlines()[0]}")


if __name__ == "__main__":
    main()
