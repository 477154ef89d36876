"""Moving to tf_keras: which files go along, and what is reported on the way."""

import json

import nbformat
import pytest

from harness.command import tfmigrate
from harness.programs import check, fix, places, project
from tfmigrate.fixes import tf_keras as moving
from tfmigrate.knowledge import tables

WITH_HUB = """
    import tensorflow_hub as hub
    from tensorflow import keras
    from parts import head

    model = keras.Sequential([hub.KerasLayer("encoder"), head(), keras.layers.Dense(1, name="a/b")])
"""
FILES = {
    "train.py": WITH_HUB,
    "parts.py": "import keras\nimport words\n\n\ndef head():\n    return keras.layers.Dense(words.WIDTH)\n",
    "serve.py": "import tensorflow as tf\nfrom parts import head\n\nmodel = tf.keras.Sequential([head()])\n",
    "apart.py": "import keras\nimport words\n\nlayer = keras.layers.Dense(words.WIDTH, name='c/d')\n",
    "words.py": "WIDTH = 2\n",
}
WITH_OP = """
    import tensorflow as tf

    inputs = tf.keras.Input((2,))
    model = tf.keras.Model(inputs, tf.keras.layers.Dense(1, kernel_initializer="ones")(tf.square(inputs)))
    assert model(tf.fill((1, 2), 3.0))[0, 0] == 18
"""


def test_only_the_files_whose_objects_may_meet_move(tmp_path):
    project(tmp_path, FILES)
    assert places(check(tmp_path)) == ["apart.py:4 TFM153 error", "train.py:5 TFM501 error"]
    assert fix(tmp_path).changes == []

    result = fix(tmp_path, unsafe_fixes=True)

    assert {it.name for it in tmp_path.iterdir() if "tf_keras" in it.read_text()} == {
        "train.py",
        "parts.py",
        "serve.py",
    }
    assert 'name="a/b"' in (tmp_path / "train.py").read_text()
    assert "tf_keras~=" in result.fixed[0].caveat


def test_faults_of_keras_3_show_where_the_move_is_ignored_or_impossible(tmp_path):
    project(tmp_path, FILES)
    assert places(check(tmp_path / "train.py", ignore=["TFM501"])) == ["train.py:5 TFM153 error"]
    alone = check(tmp_path / "train.py").diagnostics
    assert [(it.code, it.fix) for it in alone] == [("TFM501", None), ("TFM153", "unsafe")]
    assert "a file that was not given" in alone[0].advice

    project(tmp_path, {"serve.py": "from keras import ops\nfrom parts import head\n"})
    held = next(it for it in check(tmp_path).diagnostics if it.code == "TFM501")
    assert held.fix is None
    assert "TFSMLayer" in held.advice


def test_a_package_moves_only_for_programs_that_use_most_of_it(tmp_path):
    optional = (
        "import keras, tensorflow_hub as hub\n\n\ndef build():\n    return keras.Sequential([hub.KerasLayer('e')])\n"
    )
    project(tmp_path, {"kit/__init__.py": "", "kit/extra.py": optional})
    assert [it.fix for it in check(tmp_path).diagnostics] == [None]

    project(tmp_path, {"main.py": "from kit.extra import build\n\nbuild().summary()\n"})
    assert [it.fix for it in check(tmp_path).diagnostics] == ["unsafe"]

    project(tmp_path, {"kit/extra.py": f"from kit import core\n{optional}", "kit/core.py": "import keras\n"})
    project(tmp_path, {f"other_{number}.py": "from kit import core\n" for number in range(4)})
    assert [it.fix for it in check(tmp_path).diagnostics] == [None]


@pytest.mark.parametrize(
    ("code", "library"),
    [
        ("TFAutoModel.from_pretrained('b')(keras.Input((8,), dtype='int32'))", "Transformers"),
        ("TFBertForMaskedLM.from_pretrained('b').compile(keras.optimizers.Adam())", "Transformers"),
        ("tfdf.keras.RandomForestModel().compile(metrics=[keras.metrics.AUC()])", "Decision Forests"),
        ("keras.models.load_model('m.h5', custom_objects={'KerasLayer': hub.KerasLayer})", "Hub"),
        ("keras.Sequential([keras.layers.TimeDistributed(hub.KerasLayer('e'))])", "Hub"),
        ("TFBertForMaskedLM.from_pretrained('b').compile('adam')", None),
        ("keras.Sequential([keras.layers.Dense(tfp.layers.IndependentNormal.params_size(2))])", None),
    ],
)
def test_the_library_is_named(code, library, tmp_path):
    imports = """
        import keras, tensorflow_decision_forests as tfdf, tensorflow_hub as hub, tensorflow_probability as tfp
        from transformers import TFAutoModel, TFBertForMaskedLM
        """
    found = check(project(tmp_path, {"main.py": imports + code})).diagnostics
    assert [(it.code, library in it.message) for it in found] == [("TFM501", True)] * bool(library)
    assert all(("transformers<5" in it.caveat) == (library == "Transformers") for it in found)


def test_the_target_moves_earlier_fixes_and_notebooks_along(tmp_path, tf_keras):
    project(tmp_path, {"main.py": WITH_OP})
    source = (tmp_path / "main.py").read_text()
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)]), tmp_path / "book.ipynb")
    assert len(fix(tmp_path).fixed) == 2

    moved = tfmigrate(tmp_path, "fix", "--write", "--target", "tf-keras")

    assert (moved.status, "add tf_keras to the requirements" in moved.text) == (0, True)
    assert fix(tmp_path, target="tf-keras").changes == fix(tmp_path).changes == check(tmp_path).diagnostics == []
    cells = json.loads((tmp_path / "book.ipynb").read_text())["cells"]
    (tmp_path / "book.py").write_text("\n".join("".join(cell["source"]) for cell in cells))
    for name in ("main.py", "book.py"):
        with (tmp_path / name).open("a") as script:
            script.write("\nassert type(model).__module__.startswith('tf_keras') and len(model.layers) == 3\n")
        assert tf_keras.run(tmp_path / name) == ""


def test_code_for_keras_3_is_not_moved(tmp_path):
    project(tmp_path, {"main.py": "import keras\n\nsquare = keras.ops.square(2.0)\n"})
    result = fix(tmp_path, target="tf-keras")
    assert (result.changes, places(result)) == ([], ["main.py:3 TFM502 error"])


def test_the_variable_alone_serves_for_tf_keras_where_a_library_needs_it(tmp_path):
    code = "import tensorflow as tf\nimport tensorflow_gnn\n\nlayer = tf.keras.layers.Dense(2)\n"
    fix(project(tmp_path, {"main.py": code}), target="tf-keras")
    assert (tmp_path / "main.py").read_text() == f'import os\n\nos.environ["TF_USE_LEGACY_KERAS"] = "1"\n{code}'


def test_every_public_name_of_keras_2_is_found_where_it_moves(tmp_path, tf_keras):
    removed = sorted(tables.keras_public().changes.removed - {"dtensor"})
    paths = [moving.moved_path(f"tensorflow.keras.{it}", False) for it in removed if not it.startswith("dtensor")]
    project(tmp_path, {"main.py": "import tf_keras\n" + "\n".join(paths)})
    assert tf_keras.run(tmp_path / "main.py") == ""
