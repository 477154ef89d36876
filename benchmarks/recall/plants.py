"""The faults that the recall benchmark plants, and the published packages that it plants them in."""

from __future__ import annotations

import ast
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# The packages that ship tests, with what those need besides TensorFlow 2.15.
TESTED = {
    "tf-models-official==2.15.0": [],
    "seqio==0.0.19": [
        "tensorflow-text==2.15.0",
        "jax==0.4.23",
        "jaxlib==0.4.23",
        "scipy<1.13",
        "sentencepiece==0.1.99",
    ],
    "keras-nlp==0.6.4": ["tensorflow-text==2.15.0", "sentencepiece", "rouge-score"],
    "tf-agents==0.19.0": ["scipy"],
    "tensorflow-gnn==1.0.3": [],
}
# Each kind, with its rule and the error by which a plant counts as that kind of failure.
KINDS = {
    "constant": ("TFM201", "non-tensor type|has no `len|symbolic tf.Tensor|to EagerTensor|Expected .* but got"),
    "numpy": ("TFM202", "has no attribute 'numpy'"),
    "loop": ("TFM203", "enters the loop with shape|before the loop, but shape|conform with the shape invariant"),
    "batch": ("TFM301", "must be rank 0 but is rank 1|must be a scalar|to be a scalar"),
    "sparse": ("TFM302", r"rank\(st_input\) must be 2"),
}
CONFIRMED = Path(__file__).with_name("confirmed.txt")

Edit = tuple[int, int, str]


@dataclass(frozen=True)
class Plant:
    kind: str
    place: str
    """`path:line:column`."""
    edits: list[Edit]
    probe: list[Edit]
    """Edits that leave the code working, and tell `probe.py` what it would need to try the plant."""


def download(package: str, work: Path) -> Path:
    folder = work / package.partition("=")[0]
    if not folder.exists():
        command = ["uv", "pip", "install", "-q", "--python", sys.executable, "--no-deps", "--target", folder, package]
        subprocess.run([*command, "--link-mode=copy"], check=True)  # or a plant would be written into uv's cache
    return folder


def is_test(path: Path) -> bool:
    return bool(re.search(r"(^|/)test_|_test\.py$|(^|/)tests?/|test_utils", path.as_posix()))


def edited(code: bytes, edits: list[Edit]) -> bytes:
    for start, end, text in sorted(edits, reverse=True):
        code = code[:start] + text.encode() + code[end:]
    return code


def plants_in(folder: Path, path: Path) -> list[Plant]:
    return list(_Planter((folder / path).read_bytes(), path).plants())


class _Planter:
    """Goes by syntax alone. No plant moves a line."""

    def __init__(self, code: bytes, path: Path) -> None:
        self.code, self.path, self.tree = code, path, ast.parse(code)
        self.starts = [0, 0, *(found.end() for found in re.finditer(b"\n", code))]

    def plants(self) -> Iterator[Plant]:
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Assign) and _callee(node.value).startswith("tf."):
                end = self._span(node.value)[1]
                yield self._plant("numpy", node.value, [(end, end, ".numpy()")])
            if isinstance(node, ast.Call):
                yield from self._in_call(node, _callee(node))

    def _in_call(self, call: ast.Call, name: str) -> Iterator[Plant]:
        first = call.args[0] if call.args and not isinstance(call.args[0], ast.Starred) else None
        if first and name == "tf.stack":
            yield self._plant("constant", first, self._only_on(call, first, "tf.constant"))
        elif first and name in ("tf.sparse.to_dense", "tf.sparse_tensor_to_dense"):
            yield self._plant("sparse", first, self._only_on(call, first, "tf.RaggedTensor.from_sparse"))
        elif isinstance(call.func, ast.Attribute) and call.func.attr == "map":
            start, end = self._span(call.func)
            place = self._place(call.func, is_at_end=True)
            probe = [(start, start, f"_probe_map({place!r}, "), (end, end, ")")]
            yield Plant("batch", place, [(end - len("map"), end, "batch(2).map")], probe)
        elif invariants := next((it for it in call.keywords if it.arg == "shape_invariants"), None):
            nothing = "[]" if name.endswith("set_loop_options") else "None"
            yield self._plant("loop", invariants.value, [self._replaced(*self._span(invariants.value), nothing)])
        elif name.endswith("while_loop"):
            for result in self._results_of_body(call):
                start, end = self._span(result)
                yield self._plant("loop", result, [(start, start, "tf.concat([("), (end, end, ")] * 2, 0)")])

    def _results_of_body(self, loop: ast.Call) -> Iterator[ast.expr]:
        """What the body hands to the next round, where that is written out in the same file."""
        for body in [*loop.args[1:2], *(it.value for it in loop.keywords if it.arg == "body")]:
            name = getattr(body, "id", None) or getattr(body, "attr", None)
            named = [it for it in ast.walk(self.tree) if isinstance(it, ast.FunctionDef) and it.name == name]
            nearest = min(named, key=lambda it: abs(it.lineno - loop.lineno), default=None)
            last = nearest.body[-1] if nearest else None
            returned = (
                body.body if isinstance(body, ast.Lambda) else last.value if isinstance(last, ast.Return) else None
            )
            yield from (it for it in getattr(returned, "elts", ()) if not isinstance(it, ast.Starred))

    def _plant(self, kind: str, value: ast.expr, edits: list[Edit]) -> Plant:
        (start, end), place = self._span(value), self._place(value)
        return Plant(kind, place, edits, [(start, start, f"_probe({kind!r}, {place!r}, ("), (end, end, "))")])

    def _only_on(self, call: ast.Call, argument: ast.expr, function: str) -> list[Edit]:
        (start, end), (first, last) = self._span(call), self._span(argument)
        return [self._replaced(start, first, f"{function}("), self._replaced(last, end - 1, "")]

    def _replaced(self, start: int, end: int, text: str) -> Edit:
        return start, end, text + "\n" * self.code.count(b"\n", start, end)

    def _place(self, node: ast.expr, is_at_end: bool = False) -> str:
        line, column = (node.end_lineno, node.end_col_offset) if is_at_end else (node.lineno, node.col_offset)
        return f"{self.path.as_posix()}:{line}:{column}"

    def _span(self, node: ast.expr) -> tuple[int, int]:
        return self.starts[node.lineno] + node.col_offset, self.starts[node.end_lineno] + node.end_col_offset


def _callee(node: ast.expr) -> str:
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""
