"""How far KerasTensors are followed, and when a guess about them is dropped."""

import pytest

from harness.programs import HEADER, check, fix, places, project

BLOCK = HEADER + "def block(x):\n    return tf.exp(layers.Dense(2)(x))\n"
PLAIN_HELPER = HEADER + "def helper(x):\n    return tf.exp(x)\n"


def test_src_layout_and_re_exports(tmp_path):
    files = {
        "src/net/__init__.py": "from .parts.ops import helper as run\n",
        "src/net/parts/__init__.py": "",
        "src/net/parts/ops.py": PLAIN_HELPER,
        "examples/demo.py": HEADER + "import net as n\nn.run(layers.Input((2,)))\n",
    }
    result = check(project(tmp_path, files))
    assert places(result) == ["ops.py:4 TFM101 error"]
    assert [(it.path.name, it.line) for it in result.diagnostics[0].evidence] == [("demo.py", 4), ("demo.py", 4)]


def test_one_file_is_judged_with_its_project(tmp_path):
    files = {
        "pyproject.toml": "",
        "ops.py": PLAIN_HELPER,
        "main.py": HEADER + "import ops\ntf.abs(ops.helper(layers.Input((2,))))\n",
    }
    project(tmp_path, files)
    assert places(check(tmp_path / "ops.py")) == ["ops.py:4 TFM101 error"]
    assert {change.after.path.name for change in fix(tmp_path / "ops.py").changes} == {"ops.py", "op_layers.py"}


@pytest.mark.parametrize(
    ("caller", "expected"),
    [
        ("", ["blocks.py:4 TFM101 warning"]),
        ("block(layers.Input((2,)))", ["blocks.py:4 TFM101 error"]),
        ("block(tf.ones((1, 2)))", []),
        ("tf.data.Dataset.range(2).batch(1).map(block)", []),
    ],
)
def test_a_caller_in_another_module_settles_the_guess(tmp_path, caller, expected):
    files = {"blocks.py": BLOCK, "main.py": f"{HEADER}from blocks import block\n{caller}\n"}
    assert places(check(project(tmp_path, files))) == expected


def test_a_test_with_eager_data_does_not_settle_it(tmp_path):
    files = {"blocks.py": BLOCK, "test_blocks.py": HEADER + "from blocks import block\nblock(tf.ones((1, 2)))\n"}
    assert places(check(project(tmp_path, files))) == ["blocks.py:4 TFM101 warning"]


def test_a_parameter_that_becomes_a_models_input_is_a_keras_tensor_from_the_start(tmp_path):
    code = (
        HEADER
        + "def build(inputs, rate):\n    y = tf.exp(inputs) * tf.exp(rate)\n    return tf.keras.Model(inputs, y)\n"
    )
    (found,) = check(project(tmp_path, {"net.py": code})).diagnostics
    assert (found.line, found.column, found.severity) == (4, 9, "warning")


def test_assumed_modules(tmp_path, monkeypatch):
    monkeypatch.chdir(project(tmp_path, {"a.py": PLAIN_HELPER + "tf.ones(3)\n", "b.py": PLAIN_HELPER}))
    assert places(check(".")) == []
    assert places(check(".", assume_keras_tensors=["a.py"])) == ["a.py:4 TFM101 warning"]


@pytest.mark.parametrize(
    "start",
    [
        "import tensorflow as tf\nimport tf_keras as keras\n",
        "import os\nos.environ['TF_USE_LEGACY_KERAS'] = '1'\nimport tensorflow as tf\nfrom tensorflow import keras\n",
        "import settings\nimport tensorflow as tf\nkeras = tf.keras\n",
    ],
)
def test_code_on_keras_2_gets_no_keras_3_finding(tmp_path, start):
    files = {
        "main.py": start + "from ops import helper\nx = keras.Input((2,))\nhelper(x).get_shape().as_list()\nx == 0\n",
        "ops.py": PLAIN_HELPER,
        "settings.py": "import os\nos.environ.setdefault('TF_USE_LEGACY_KERAS', '1')\n",
        "other.py": HEADER + "tf.exp(layers.Input((2,)))\n",
    }
    assert places(check(project(tmp_path, files))) == ["other.py:3 TFM101 error"]


def test_a_layers_call_has_autograph_on_keras_2(tmp_path):
    code = HEADER + "class A(layers.Layer):\n    def call(self, x):\n        return x if tf.reduce_any(x > 0) else -x\n"
    project(tmp_path, {"net.py": code + "A()(layers.Input((2,)))\n"})
    assert places(check(tmp_path)) == ["net.py:5 TFM204 error"]
    assert places(check(tmp_path, keras_version=2)) == []


def test_a_fix_that_is_wrong_for_another_caller_is_withheld(tmp_path):
    files = {
        "read.py": HEADER + "def texts(names):\n    return names.map(tf.io.read_file)\n",
        "batched.py": HEADER + "import read\nread.texts(tf.data.Dataset.list_files('*').batch(2))\n",
    }
    assert [it.fix for it in check(project(tmp_path, files)).diagnostics] == ["safe"]
    project(tmp_path, {"single.py": HEADER + "import read\nread.texts(tf.data.Dataset.list_files('*'))\n"})
    assert [it.fix for it in check(tmp_path).diagnostics] == [None]


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ("tfp.distributions.Categorical(logits=x).sample()", ["main.py:4 TFM201 error"]),
        ("tfp.distributions.JointDistributionNamed(x).sample()", []),
        ("tf.cond(x, lambda: tf.ones([2]), lambda: x)", ["main.py:4 TFM201 error"]),
        ("tf.cond(x, lambda: x, lambda: x)", []),
    ],
)
def test_results_that_are_one_tensor(tmp_path, item, expected):
    code = f"import tensorflow as tf\nimport tensorflow_probability as tfp\ndef f(x):\n    tf.constant([{item}])\n"
    assert places(check(project(tmp_path, {"main.py": code}))) == expected


@pytest.mark.parametrize(
    ("bases", "expected"), [("layers.Layer, Sampler", []), ("Sampler, layers.Layer", ["main.py:8 TFM101 error"])]
)
def test_a_mixins_call_counts_only_before_the_layer(tmp_path, bases, expected):
    code = f"""class Sampler:
    def __call__(self, x):
        return self.call(x)
class Both({bases}):
    def call(self, x):
        return tf.exp(x)
Both()(layers.Input((2,)))
"""
    assert places(check(project(tmp_path, {"main.py": HEADER + code}))) == expected


@pytest.mark.parametrize(
    ("test", "severity"), [("not tf.is_tensor(seen)", "warning"), ("tf.is_tensor(seen)", "error"), ("seen", "error")]
)
def test_a_branch_for_arrays_may_never_be_traced(tmp_path, test, severity):
    code = f"""import numpy as np
@tf.function
def step(seen):
    reward = tf.ones([2])
    if {test}:
        return np.asarray(reward)
    return np.sum(reward)
"""
    found = places(check(project(tmp_path, {"main.py": HEADER + code})))
    assert found == [f"main.py:8 TFM202 {severity}", "main.py:9 TFM202 error"]


@pytest.mark.parametrize(("use", "expected"), [("compute_metrics", False), ("evaluate", True)])
def test_a_test_that_only_compiles_traces_nothing(tmp_path, use, expected):
    files = {
        "scores.py": HEADER + "def score(true, predicted):\n    return predicted.numpy()\n",
        "test_scores.py": HEADER
        + "import scores\ndef test_it(x):\n    model = tf.keras.Sequential()\n"
        + f"    model.compile(metrics=[scores.score])\n    model.{use}(x, x)\n",
    }
    assert places(check(project(tmp_path, files))) == ["scores.py:4 TFM202 error"] * expected


def test_an_item_of_a_result_that_was_put_off_is_that_item(tmp_path):
    files = {
        "parts.py": "import tensorflow as tf\ndef make(n):\n" + "    n += 1\n" * 9 + "    return tf.abs, print\n",
        "main.py": HEADER + "import parts\nop, show = parts.make(1)\nx = layers.Input((2,))\nshow(x)\nop(x)\n",
    }
    assert places(check(project(tmp_path, files))) == ["main.py:7 TFM101 error"]
