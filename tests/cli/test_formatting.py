"""However a file is written, it gets the same findings and fix, and no other byte changes."""

import ast
import random
import re

import pytest

from harness.command import BROKEN, findings, snapshot, tfmigrate, write

ADDED_IMPORT = re.compile(rb"(?:\r\n|\r|\n)+from op_layers import as_layer(?=[\r\n])")
WRAPPED_OP = re.compile(rb"as_layer\((tf[\w. ]+)\)")
WORDS = {"utf-8": "größe 語 🙂", "latin-1": "größe", "cp949": "모델", "shift_jis": "表示ソ", "cp1251": "модель"}


def with_text_before_the_op(encoding):
    code = BROKEN.replace("y = ", f"s = '{WORDS[encoding]}'; y = ")
    return f"# -*- coding: {encoding} -*-\n{code}".encode(encoding)


VARIANTS = {
    "crlf": BROKEN.replace("\n", "\r\n").encode(),
    "cr": BROKEN.replace("\n", "\r").encode(),
    "mixed": BROKEN.replace("\n", "\r\n", 2).encode(),
    "bom": BROKEN.encode("utf-8-sig"),
    "tabs": BROKEN.replace("y = ", "if x is not None:\n\ty\t=\t").encode(),
    "form_feed": BROKEN.replace("y = ", "\f\n\fy = ").encode(),
    "no_final_newline": BROKEN.rstrip().encode(),
    "spaced_except": (BROKEN + "try :\n  pass\nexcept OSError :\n  pass\n").encode(),
    "python_3_12": (BROKEN + 'type Pair[T] = tuple[T, T]\ndef first[T](a: T): return f"{a["b"]}"\n').encode(),
    "python_3_14": (BROKEN + "try: a = t'{y}'\nexcept OSError, KeyError: pass\n").encode(),
    **{encoding.replace("-", "_"): with_text_before_the_op(encoding) for encoding in WORDS},
}


def without_the_fix(data):
    return WRAPPED_OP.sub(rb"\1", ADDED_IMPORT.sub(b"", data, count=1))


def fixed_folder(folder, files):
    """The findings before the fix, and the files after it, once a second fix is known to change nothing."""
    found = findings(write(folder, files))
    first = tfmigrate(folder, "fix", "--write")
    assert (first.status, first.errors) == (0, "")
    fixed = snapshot(folder)
    assert tfmigrate(folder, "fix").output == b""
    return found, fixed


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    return fixed_folder(tmp_path_factory.mktemp("variants"), {f"m_{name}.py": data for name, data in VARIANTS.items()})


@pytest.mark.parametrize("name", VARIANTS)
def test_the_finding_and_fix_are_the_same(variants, name):
    found, fixed = variants
    [finding] = [finding for finding in found if finding["path"] == f"m_{name}.py"]
    encoding = next((encoding for encoding in WORDS if encoding.replace("-", "_") == name), "utf-8")
    line = VARIANTS[name].splitlines()[finding["line"] - 1].decode(encoding)
    assert line[finding["column"] - 1 : finding["end_column"] - 1] == "tf.exp(x)"
    assert b"as_layer(tf.exp)(x)" in fixed[f"m_{name}.py"]
    assert without_the_fix(fixed[f"m_{name}.py"]) == VARIANTS[name]


def test_added_lines_end_like_their_neighbours(variants):
    assert b"\n" not in variants[1]["m_crlf.py"].replace(b"\r\n", b"")
    assert b"\n" not in variants[1]["m_cr.py"]


def random_program(seed):
    """A program in an odd style, and how many of its calls take a KerasTensor."""
    chance = random.Random(seed)
    encoding = chance.choice(list(WORDS))
    word, indent = WORDS[encoding], chance.choice(["\t", "  ", "    ", "        "])
    calls = 0

    def gap():
        return chance.choice(["", "", " ", "\t", "\n", f"  # {word} )\n{indent}", " \\\n"])

    def call(depth):
        nonlocal calls
        calls += 1
        tensor = call(depth - 1) if depth else chance.choice(["x", "(x)", "x * 2"])
        op, arguments = chance.choice(
            [("tf.exp", tensor), ("tf.math.abs", f"x{gap()}={gap()}{tensor}"), ("tf.add", f"{tensor},{gap()}1.0")]
        )
        return f"{op}{chance.choice(['', ' '])}({gap()}{arguments}{chance.choice(['', ','])}{gap()})"

    header = [f"# coding: {encoding}", chance.choice([f'"""{word}"""', "", "# tf.exp(x)"]), "import tensorflow as tf"]
    body = ["x = tf.keras.Input((3,))"]
    for _ in range(chance.randint(1, 5)):
        shapes = [
            "x = {}",
            f"s = '{word}' ; x={{}} ;",
            "x = \\\n {}",
            "if s : x = {}",
            f"if s:\n{indent * 2}x = [{{}}][0]",
        ]
        body.append(chance.choice(shapes).format(call(chance.randrange(3))) + chance.choice(["", "  ", f" # {word}"]))
        body.append(chance.choice(["", "\f", f"# {word}", "t = '''\ntf.exp(x)  \n'''"]))
    text = "\n".join([*header, "", "def build(s):", *(indent + line for line in body)]) + chance.choice(["", "\n"])
    endings = chance.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
    text = re.sub("\n", lambda _: chance.choice(endings), text)
    return text.encode("utf-8-sig" if encoding == "utf-8" and seed % 2 else encoding), calls


def test_fixes_parse_converge_and_touch_nothing_else(tmp_path):
    programs = {f"seed_{seed}.py": random_program(seed) for seed in range(120)}
    found, fixed = fixed_folder(tmp_path, {name: data for name, (data, _) in programs.items()})
    for name, (data, calls) in programs.items():
        ast.parse(fixed[name], name)
        assert sum(finding["path"] == name for finding in found) == len(WRAPPED_OP.findall(fixed[name])) == calls, name
        assert without_the_fix(fixed[name]) == data, name
