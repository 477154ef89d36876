"""Which fixes are safe, and which code is left alone."""

import pytest

from harness.programs import HEADER, check, fix, project

NEW_INPUT = HEADER + "def new_input(size):\n    return layers.Input(shape=size)\n"


def verdicts(folder, files):
    return [(it.name, it.severity, it.fix) for it in check(project(folder, files)).diagnostics]


@pytest.mark.parametrize(
    ("other_caller", "expected"),
    [
        ("inputs.new_input(4)", "safe"),
        ("inputs.new_input(json.load(open('shape.json')))", "unsafe"),
        ("inputs.new_input((2, 3))", None),
    ],
)
def test_a_fix_is_safe_only_if_it_suits_every_caller(other_caller, expected, tmp_path):
    files = {
        "inputs.py": NEW_INPUT,
        "a.py": HEADER + "import inputs\ninputs.new_input(8)\n",
        "b.py": f"{HEADER}import inputs, json\n{other_caller}\n",
    }
    assert verdicts(tmp_path, files) == [("scalar-shape", "error", expected)]


def test_an_unsafe_fix_says_what_it_assumes(tmp_path):
    code = NEW_INPUT + "new_input(8)\nnew_input(eval('[2]'))\n"
    [found] = check(project(tmp_path, {"a.py": code})).diagnostics
    assert "It assumes that" in found.caveat


def test_a_caller_that_does_not_parse_makes_a_fix_unsafe(tmp_path):
    files = {"inputs.py": NEW_INPUT + "new_input(8)\n", "other.py": "import inputs\ninputs.new_input((2, 3)\n"}
    [found] = check(project(tmp_path, files) / "inputs.py").diagnostics
    assert found.fix == "unsafe"


def test_keras_2_is_not_restored_in_a_project_that_needs_keras_3(tmp_path):
    files = {"net/__init__.py": "", "net/gate.py": HEADER + "layers.Activation('hard_sigmoid')\n"}
    assert verdicts(tmp_path, files) == [("hard-sigmoid", "error", "safe")]
    project(tmp_path, {"net/loss.py": "from keras import ops\n"})
    assert fix(tmp_path, unsafe_fixes=True).changes == []


def test_a_lost_name_that_the_project_puts_back_is_no_fault(tmp_path):
    files = {"use.py": "from compat import keras\nkeras.backend.name_scope('a')\n", "compat.py": "import keras\n"}
    assert len(verdicts(tmp_path, files)) == 1
    assert verdicts(tmp_path, {"compat.py": "import keras\nkeras.backend.name_scope = keras.name_scope\n"}) == []


def test_a_setting_keeps_its_value_however_often_it_is_asked(tmp_path):
    files = {
        "config.py": "import keras\nNEW = keras.version().startswith('3')\ndef is_new():\n    return NEW\n",
        "main.py": HEADER + "import config\n" + "if not config.is_new():\n    tf.exp(layers.Input((1,)))\n" * 30,
    }
    assert verdicts(tmp_path, files) == []


def test_a_helper_of_a_layer_is_not_taken_to_build_a_model(tmp_path):
    code = "class Crop(layers.Layer):\n    def resized(self, x):\n        return tf.exp(layers.UpSampling2D()(x))\n"
    assert verdicts(tmp_path, {"a.py": HEADER + code}) == []


def test_a_load_is_paired_with_the_save_beside_it(tmp_path):
    code = """
class Own(layers.Layer):
    pass

def first():
    tf.keras.Sequential([Own()]).save("model.keras")

def second(model):
    model.save("model.keras")
    return tf.keras.models.load_model("model.keras")
"""
    assert "unloadable-class" not in [it[0] for it in verdicts(tmp_path, {"a.py": HEADER + code})]


def test_a_helper_that_tests_a_type_guards_its_branch(tmp_path):
    code = """
def is_dataset(x):
    return isinstance(x, tf.data.Dataset)

def run(other):
    data = tf.data.Dataset.range(2) if other is None else other
    if not is_dataset(data):
        return data.map(lambda x: x.numpy())
"""
    assert "error" not in [it[1] for it in verdicts(tmp_path, {"a.py": HEADER + code})]


def test_numpy_is_no_error_on_the_path_for_arrays(tmp_path):
    code = """
@tf.function
def double(x):
    y = tf.constant(2.0) * tf.convert_to_tensor(x)
    return y.numpy() if isinstance(x, np.ndarray) else y

double(eval("tf.ones(1)"))
"""
    assert "error" not in [it[1] for it in verdicts(tmp_path, {"a.py": f"import numpy as np\n{HEADER}{code}"})]
