"""Every rule for shapes and dtypes, against TensorFlow: the analysis may not know, but it may not be wrong."""

import json
import random
import re
from pathlib import Path

import pytest

from tfmigrate.analysis.domain.nests import walk
from tfmigrate.analysis.domain.shapes import Size
from tfmigrate.analysis.domain.values import Tensor
from tfmigrate.analysis.models.handlers import MODELS
from tfmigrate.base.recursion import deeply
from tfmigrate.engine.options import Request
from tfmigrate.engine.workspace import Workspace
from tfmigrate.knowledge import op_shapes, tables

SAMPLES, SEED = 4, 0
CALLS = [
    line for line in Path(__file__).with_name("shape_calls.txt").read_text().split("\n") if line and line[0] != "#"
]
# A tensor is written `<kind: axes>`, and the size of an axis `{n}`.
TENSOR = re.compile(r"<(\w+):([^>]*)>")
DTYPES = {"f": "float32", "i": "int32", "l": "int64", "b": "bool", "s": "string", "sparse": "float32"}
INTEGERS = "indices ids segment_ids lengths arr targets labels box_indices row_lengths value_rowids"
VALUES = dict(
    re.findall(
        r"(\w+)=(\S+)",
        """axis=-1 direction='ASCENDING' stable=True side='left' num_lower=0 num_upper=-1 sorted=True k=1 t_list=[<f:n>]
        seed=[1,2] mean=0 stddev=1 minval=0 maxval=1 offset_height=0 offset_width=0 central_fraction=0.5 frame_step=1
        max_output_size=2 frame_length=2 num_buckets=9 input_encoding='UTF-8' ngram_width=2 row_splits=[0,1]
        to_retain=[True] inputs=[<s:n,m>] default_value=0 out_type=tf.uint8""",
    )
)
RUN = """
import json, numpy as np, tensorflow as tf
import calls

def data(spec, sizes):
    values = np.full(sizes, "abcd") if spec.dtype == tf.string else np.ones(sizes, spec.dtype.as_numpy_dtype)
    return tf.sparse.from_dense(values) if isinstance(spec, tf.SparseTensorSpec) else tf.constant(values)

def sizes_of(value):
    whole = value.bounding_shape() if isinstance(value, tf.RaggedTensor) else tf.shape(value)
    return whole.numpy().tolist()

results = []
for number, sizes in enumerate(json.load(open("sizes.json"))):
    function = getattr(calls, f"call{number}")
    try:
        traced = tf.nest.flatten(function.get_concrete_function().structured_outputs)
    except Exception as error:
        results.append(str(error)[-300:])
        continue
    try:
        returned = function.python_function(*map(data, function.input_signature, sizes))
        real = list(map(sizes_of, tf.nest.flatten(returned)))
    except Exception:
        real = [None] * len(traced)
    layouts = [{"Sparse": "sparse", "Ragged": "ragged"}.get(type(it).__name__[:6], "dense") for it in traced]
    static = [None if it.shape.rank is None else it.shape.as_list() for it in traced]
    results.append(list(zip([it.dtype.name for it in traced], layouts, static, real)))
json.dump(results, open("results.json", "w"))
"""


def spelled(name):
    name = name.removeprefix("tf.")
    words = tables.tensorflow_names()
    home = "" if "." in name or name in words["tf"] else "math." if name in words["tf.math"] else "compat.v1."
    return f"tf.{home}{name}"


def from_row(name, signature):
    arguments = []
    for parameter, kind, axes in signature.parameters:
        is_text = name.startswith(("tf.string", "tf.io.decode", "tf.io.encode")) and not arguments
        is_integer = parameter in INTEGERS.split() and "*i" * (parameter == "labels") in "".join(axes)
        is_sparse = parameter.startswith(("sp_", "st_"))
        letter = "s" if is_text else "sparse" if is_sparse else "i" if is_integer or "permutation" in name else "f"
        listed = ",".join(axes).replace("*i", "*" if parameter == "labels" else "*i")
        sizes = ",".join(f"{{{it}}}" for it in listed.replace("*", "p,q").split(","))
        text = {"tensor": f"<{letter}:{listed}>", "sizes": f"[{sizes}]", "size": sizes}.get(kind) or VALUES.get(
            parameter
        )
        if text and (kind != "other" or parameter != "seed" or "stateless" in name):
            arguments.append(f"{parameter}={text}")
    return f"{spelled(name)}({', '.join(arguments)})"


def from_groups():
    ops = tables.ops()
    written = " ".join(CALLS)

    def letter(name):
        return (
            "b"
            if re.search("logical|_any|_all", name)
            else "i"
            if "bitwise" in name
            else "s"
            if re.search("strings|io", name)
            else "f"
        )

    groups = [
        (ops.elementwise, "<X:n,m,3>"),
        (ops.broadcasting | ops.comparisons, "<X:n,1>, <X:k,1,m>"),
        (ops.reductions, "<X:n,m,k>, [0, -1]"),
    ]
    for names, arguments in groups:
        for name in sorted(it for it in names if f"{spelled(it)}(" not in written):
            yield f"{spelled(name)}({arguments.replace('X', letter(name))})"


def sample(dice, template):
    """The call's text, and each tensor's kind, real sizes and static sizes."""
    sizes = {letter: dice.randint(2, 4) for letter in "abcdefghijklmnopqrstuvwxyz"}
    runs = {"*": ["p", "q"][: dice.randint(1, 2)], "*i": ["r"], "*u": ["p"], "*v": ["p", "q"]}
    tensors = []

    def tensor(found):
        axes = [axis for part in filter(None, found[2].split(",")) for axis in runs.get(part, [part])]
        real = [int(axis) if axis.isdigit() else sizes[axis] for axis in axes]
        static = [
            size if axis.isdigit() or dice.random() < 0.6 else None for axis, size in zip(axes, real, strict=True)
        ]
        tensors.append((found[1], real, static))
        return f"t{len(tensors) - 1}"

    return TENSOR.sub(tensor, template).format(**sizes), tensors


def program(samples):
    lines = ["import keras\nimport tensorflow as tf\nfrom tensorflow.keras import backend as K"]
    for number, (_, text, tensors) in enumerate(samples):
        specs = [f"tf.{'Sparse' * (kind == 'sparse')}TensorSpec({it}, tf.{DTYPES[kind]})" for kind, _, it in tensors]
        parameters = ", ".join(f"t{index}" for index in range(len(tensors)))
        setup, _, call = text.rpartition("; ")
        if setup:  # each function has an object of its own
            name = setup.split()[0]
            setup, call = (re.sub(rf"^{name}", f"{name}{number}", it) for it in (setup, call))
        lines += [setup, f"@tf.function(input_signature=[{', '.join(specs)}])", f"def call{number}({parameters}):"]
        lines += [f"    return {call}"]
    return "\n".join(lines) + "\n"


def inferred(path):
    """For each function, its parameters and what it returns."""
    found = {}

    def watch(frame, node, name, value):
        if name == "return" and frame.function.node.name.startswith("call"):
            found[int(frame.function.node.name[4:])] = (list(frame.arguments.values()), value)

    library = Workspace(Request([path])).library
    deeply(lambda: library.run(str(path), watch))
    return found


def faults(claim, truth, symbols):
    dtype, layout, static, real = truth
    shape = claim.shape
    if claim.dtype not in (None, dtype) or claim.layout != layout:
        yield f"is {layout} {dtype}"
    if static is None:
        yield from ["has no known rank"] * (shape.static is True)
    elif shape.is_rankless or shape.rank not in (None, len(static)) or len(shape.dims) > len(static):
        yield f"has shape {static}"
    else:
        for axis in [*range(len(shape.dims)), *[-1] * bool(shape.tail and shape.tail.last)]:
            dim = shape.dim(axis)
            terms = [symbols.get(Size.unknown(symbol)) for symbol, _ in dim.size.terms]
            size = (
                None
                if None in terms
                else dim.size.constant + sum(a * b for a, (_, b) in zip(terms, dim.size.terms, strict=True))
            )
            if dim.static not in (None, static[axis] is not None) or size not in (
                None,
                real[axis] if real else static[axis] or size,
            ):
                yield f"has shape {static}, really {real}; axis {axis} is said to be {size}, static {dim.static}"


def test_every_coded_model_has_a_call():
    assert [name for name in MODELS if name.startswith("tf.") and f"{spelled(name)}(" not in " ".join(CALLS)] == []


@pytest.mark.parametrize("source", ["rows", "groups", "calls"])
def test_shapes_and_dtypes_agree_with_tensorflow(source, tmp_path, keras3):
    rows = [from_row(*row) for row in op_shapes.signatures().items() if f"{spelled(row[0])}(" not in " ".join(CALLS)]
    templates, dice = {"rows": rows, "groups": list(from_groups()), "calls": CALLS}[source], random.Random(SEED)
    samples = [(template, *sample(dice, template)) for template in templates for _ in range(SAMPLES)]
    (tmp_path / "calls.py").write_text(program(samples))
    (tmp_path / "sizes.json").write_text(json.dumps([[real for _, real, _ in it[2]] for it in samples]))
    (tmp_path / "main.py").write_text(RUN)
    assert keras3.run(tmp_path / "main.py") == ""
    results, claims = json.loads((tmp_path / "results.json").read_text()), inferred(tmp_path / "calls.py")
    wrong, unchecked = [], dict.fromkeys(templates, "nothing is inferred")
    for number, ((template, text, tensors), result) in enumerate(zip(samples, results, strict=True)):
        if type(result) is str:  # these sizes do not suit the op
            unchecked |= {template: result} if template in unchecked else {}
            continue
        parameters, returned = claims[number]
        symbols = {
            dim.size: size
            for parameter, (_, real, _) in zip(parameters, tensors, strict=True)
            for dim, size in zip(parameter.shape.dims, real, strict=True)
        }
        leaves = [leaf for _, leaf in walk(returned)]
        for claim, truth in zip(leaves * len(result) if len(leaves) == 1 else leaves, result, strict=True):
            if type(claim) is Tensor and not claim.may_be_nest:
                unchecked.pop(template, None)
                wrong += [f"{text} on {[it[2] for it in tensors]} {fault}" for fault in faults(claim, truth, symbols)]
    wrong += [f"{template}: {why!r}" for template, why in unchecked.items()]
    assert not wrong, "\n".join(wrong)
