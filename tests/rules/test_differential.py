"""Seeded random programs: once fixed, each must compute what its eager reference does."""

import random
import textwrap

import pytest

from harness.programs import fix, project

HEADER = "import numpy as np\nimport tensorflow as tf\nfrom tensorflow.keras import backend as K\n\n"

# Each takes and gives float32 tensors of shape (batch, 4).
OPS = [
    "tf.tanh({a})",
    "tf.nn.gelu({a})",
    "tf.nn.leaky_relu({a})",
    "tf.nn.softmax({a}, axis=-1)",
    "tf.math.l2_normalize({a})",
    "tf.cumsum({a})",
    "tf.cumsum({a}, axis=1, reverse=True)",
    "tf.maximum({a}, {b})",
    "tf.subtract(1.5, {a})",
    "tf.where({a} > 0, y={b}, x=0.25)",
    "tf.clip_by_value({a}, -0.5, 0.75)",
    "tf.concat(tf.split({a}, [1, 3], axis=1)[::-1], axis=1)",
    "tf.reduce_mean(tf.stack([{a}, {b}], axis=1), axis=1)",
    "{a} - tf.reduce_max({b}, axis=1, keepdims=True)",
    "tf.reshape(tf.transpose(tf.reshape({a}, [-1, 2, 2]), [0, 2, 1]), [-1, 4])",
    "tf.reshape(tf.expand_dims({a}, -1), tf.shape({b}))",
    "tf.gather({a}, [3, 0, 0, 1], axis=1)",
    "tf.pad({a}, [[0, 0], [1, 0]])[:, :4]",
    "tf.matmul({a}, np.eye(4, k=1, dtype='float32'))",
    "tf.cast(tf.reduce_mean(tf.cast({a} * 3.3, tf.int32), axis=1, keepdims=True), tf.float32) + {b}",
    "tf.one_hot(tf.argmax({a} + np.arange(4, dtype='float32') / 7, axis=1), 4)",
    "tf.cast(tf.sign({a}) == 1, tf.float32)",
    "np.arange(4, dtype='float32') * {a}",
    "K.square({a}) / (1 + K.sum(K.abs({b}), axis=1, keepdims=True))",
]


def chain_of_ops(dice, number):
    lines = ["    v0 = x"]
    for step in range(1, 7):
        inner = dice.choice(OPS).format(a=f"v{step - 1}", b=f"v{dice.randrange(step)}")
        lines.append(f"    v{step} = " + (dice.choice(OPS[:5]).format(a=inner) if dice.random() < 0.3 else inner))
    return f"def chain{number}(x):\n" + "\n".join(lines) + "\n    return v6\n\n"


@pytest.mark.parametrize("keras_ops", [False, True], ids=["wrapper", "keras-ops"])
def test_chains_of_ops_on_keras_tensors(keras_ops, tmp_path, each_keras3):
    dice, count = random.Random(7), 25
    chains = HEADER + "".join(chain_of_ops(dice, number) for number in range(count))
    builds = "".join(f"x = tf.keras.Input((4,))\nMODELS.append(tf.keras.Model(x, chain{n}(x)))\n" for n in range(count))
    fix(project(tmp_path, {"built.py": f"{chains}MODELS = []\n{builds}"}), keras_ops=keras_ops)
    assert ("keras.ops." in (tmp_path / "built.py").read_text()) == keras_ops
    compare = """
        import numpy as np, tensorflow as tf
        import built, reference
        data = np.random.default_rng(0).normal(size=(3, 4)).astype("float32")
        for number, model in enumerate(built.MODELS):
            got, want = model(data), getattr(reference, f"chain{number}")(tf.constant(data))
            assert got.dtype == want.dtype
            np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, err_msg=f"chain{number}")
    """
    project(tmp_path, {"reference.py": chains, "main.py": compare})
    assert each_keras3.run(tmp_path / "main.py") == ""


# Each takes `v`, of shape (rows, 3), and the tensor `i`.
LOOP_STEPS = [
    "{v} = tf.concat([{v}, {v}[-1:] + 1], axis=0)",
    "{v} = tf.concat([{v}[i:], {v}[:i]], 0)",
    "{v} = tf.concat([{v}[:i], -{v}[i : i + 1], {v}[i + 1 :]], 0)",
    "{v} = tf.concat([{v}[:, i:], {v}[:, :i]], axis=1)",
    "{v} = tf.concat([{v}, {v}[:, :1]], axis=-1)",
    "{v} = tf.pad({v}, [[0, 1], [0, 0]])",
    "{v} = {v} * 2 - 1",
    "{v} = tf.tile({v}, [2, 1])[1:]",
]


def loop(dice, number):
    steps = [dice.choice(LOOP_STEPS).format(v=name) for name in ("a", "b", dice.choice("ab"))]
    if dice.random() < 0.3:
        steps = ["def body(i, a, b):", *(f"    {step}" for step in steps), "    return i + 1, a, b"]
        steps.append("_, a, b = tf.while_loop(lambda i, a, b: i < n, body, (tf.constant(0), a, b))")
    else:
        steps = ["for i in tf.range(n):", *(f"    {step}" for step in steps)]
        if dice.random() < 0.3:
            steps = ["for _ in tf.range(2):", *(f"    {step}" for step in steps)]
    return f"def loop{number}(a, b, n):\n" + textwrap.indent("\n".join([*steps, "return a, b"]), "    ") + "\n\n"


def test_loops_that_change_shapes(tmp_path, keras3):
    dice, count = random.Random(11), 30
    loops = HEADER + "".join(loop(dice, number) for number in range(count))
    given = "ARGUMENTS = (tf.reshape(tf.range(12.0), [4, 3]), tf.ones([3, 3]), tf.constant(2))\n"
    calls = "".join(f"RESULTS.append(tf.function(loop{n})(*ARGUMENTS))\n" for n in range(count))
    result = fix(project(tmp_path, {"traced.py": f"{loops}{given}RESULTS = []\n{calls}"}))
    assert len(result.fixed) >= count
    compare = """
        import numpy as np
        import reference, traced
        for number, got in enumerate(traced.RESULTS):
            for mine, theirs in zip(got, getattr(reference, f"loop{number}")(*traced.ARGUMENTS)):
                np.testing.assert_array_equal(mine, theirs, err_msg=f"loop{number}", strict=True)
    """
    project(tmp_path, {"reference.py": loops, "main.py": compare})
    assert keras3.run(tmp_path / "main.py") == ""


BETWEEN = [
    ".shuffle(3, seed=1, reshuffle_each_iteration=False)",
    ".repeat(2)",
    ".take(3)",
    ".skip(1)",
    ".cache()",
    ".prefetch(1)",
    ".filter(lambda blob, label: tf.reduce_max(label) != 3)",
    ".map(lambda blob, label: (blob, label * 2))",
]
PIPELINE_START = """\
SOURCE = tf.data.Dataset.from_tensor_slices(([tf.io.serialize_tensor([n, n * n]) for n in range(7)], list(range(7))))
def decode(blob, label):
    return tf.io.parse_tensor(blob, tf.int32) + 1, label
"""


def pipeline(dice, number):
    """A function that gives the decoded batches, and one that stops short of the decoding."""
    steps = [
        f".batch({dice.randint(1, 3)}{dice.choice(['', ', drop_remainder=True'])})",
        *dice.sample(BETWEEN, dice.randint(0, 2)),
    ]
    layout = dice.choice(["chain", "lines", "statements", "shared"])
    whole = [*steps, ".map(decode)"]
    body = {
        "chain": f"return SOURCE{''.join(whole)}",
        "lines": "return (\n    SOURCE\n" + "".join(f"    {step}\n" for step in whole) + ")",
        "statements": "data = SOURCE\n" + "".join(f"data = data{step}\n" for step in whole) + "return data",
        "shared": f"raw = SOURCE{''.join(steps)}\ndata = raw.map(decode)\n"
        "assert raw.element_spec[0].dtype == tf.string\nreturn data",
    }[layout]
    raw = f"def raw{number}():\n    return SOURCE{''.join(steps)}\n"
    return f"def decoded{number}():\n{textwrap.indent(body, '    ')}\n{raw}"


def test_pipelines_that_map_after_batching(tmp_path, keras3):
    dice, count = random.Random(13), 40
    result = fix(
        project(tmp_path, {"pipelines.py": HEADER + PIPELINE_START + "".join(pipeline(dice, n) for n in range(count))})
    )
    assert (len(result.fixed), result.diagnostics) == (count, [])
    assert len({it.advice for it in result.fixed}) == 3
    compare = f"""
        import pipelines
        for number in range({count}):
            decoded = getattr(pipelines, f"decoded{{number}}")()
            got = [(rows.tolist(), labels.tolist()) for rows, labels in decoded.as_numpy_iterator()]
            want = [
                ([pipelines.decode(blob, 0)[0].numpy().tolist() for blob in blobs], labels.tolist())
                for blobs, labels in getattr(pipelines, f"raw{{number}}")().as_numpy_iterator()
            ]
            assert got == want, number
    """
    project(tmp_path, {"main.py": compare})
    assert keras3.run(tmp_path / "main.py") == ""
