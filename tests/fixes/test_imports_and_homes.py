"""Where the generated module goes and how it is imported. Each fixed project is run."""

import subprocess
import sys

import pytest

from harness.programs import HEADER, fix, project

BUILD = "def build():\n    x = layers.Input((2,))\n    return tf.keras.Model(x, tf.negative(x))\n"
NET = HEADER + BUILD
RUN = "assert build()(tf.ones((1, 2)))[0, 0] == -1\n"
USE = "import tensorflow as tf\nfrom {} import build\n" + RUN

PROJECTS = {
    "subpackage": (
        {"pkg/__init__.py": "", "pkg/sub/__init__.py": "", "pkg/sub/net.py": NET, "main.py": USE.format("pkg.sub.net")},
        "pkg/op_layers.py",
    ),
    "absolute imports": (
        {
            "pkg/__init__.py": "",
            "pkg/util.py": "",
            "pkg/sub/net.py": "import pkg.util\n" + NET,
            "main.py": USE.format("pkg.sub.net"),
        },
        "pkg/op_layers.py",
    ),
    "namespace package": ({"models/net.py": NET, "main.py": USE.format("models.net")}, "models/op_layers.py"),
    "in __init__": ({"pkg/__init__.py": NET, "main.py": USE.format("pkg")}, "pkg/op_layers.py"),
    "script beside an __init__": (
        {"__init__.py": "", "main.py": f"{NET}if __name__ == '__main__':\n    {RUN}"},
        "op_layers.py",
    ),
    "name of the module taken": ({"op_layers.py": "MINE = 1\n", "main.py": NET + RUN}, "op_layers_2.py"),
    "name of the function taken": (
        {"main.py": f"{NET}def as_layer(): return 1\n{RUN}assert as_layer() == 1\n"},
        "op_layers.py",
    ),
    "parameters shadow the imports": (
        {
            "main.py": HEADER
            + "def build(operator=1, as_layer=2):\n    x = layers.Input((2,))\n"
            + "    return tf.keras.Model(x, tf.cast(x == 1, 'float32') * -1)\n"
            + RUN
        },
        "op_layers.py",
    ),
    "imported in a function": (
        {
            "main.py": "import sys\ndef build():\n    import tensorflow as tf\n"
            "    x = tf.keras.Input((2,))\n    return tf.keras.Model(x, tf.negative(x))\n"
            "assert 'op_layers' not in sys.modules\nbuild()\n"
        },
        "op_layers.py",
    ),
    "optional import": (
        {
            "main.py": "try:\n    import tensorflow as tf\n    from tensorflow.keras import layers\n"
            "except ImportError:\n    tf = None\n" + BUILD + RUN
        },
        "op_layers.py",
    ),
}


@pytest.mark.parametrize(("files", "generated"), PROJECTS.values(), ids=PROJECTS)
def test_fixed_project_runs(files, generated, tmp_path, keras3):
    folder = project(tmp_path / "code", files)
    result = fix(folder)
    assert [change.after.path for change in result.changes if change.before is None] == [folder / generated]
    assert result.diagnostics == fix(folder).changes == []
    assert keras3.run(folder / "main.py") == ""


def test_a_script_that_only_loads_the_model_learns_of_the_wrapper(tmp_path, keras3):
    files = {
        "pkg/__init__.py": '"""A package that imports none of its modules."""\n',
        "pkg/net.py": NET,
        "save.py": "from pkg.net import build\nbuild().save('model.keras')\n",
        "load.py": "import tensorflow as tf\nimport pkg\n"
        "assert tf.keras.models.load_model('model.keras')(tf.ones((1, 2)))[0, 0] == -1\n",
    }
    fix(project(tmp_path, files))
    assert keras3.run(tmp_path / "save.py") == keras3.run(tmp_path / "load.py") == ""


def test_a_later_run_reuses_the_module_and_keeps_edits_to_it(tmp_path):
    fix(project(tmp_path, {"first.py": NET}))
    generated = tmp_path / "op_layers.py"
    edited = generated.read_text() + "# my note\n"
    generated.write_text(edited)
    project(
        tmp_path, {"second.py": NET, "first.py": (tmp_path / "first.py").read_text() + "tf.abs(layers.Input((1,)))\n"}
    )

    assert [change.after.path.name for change in fix(tmp_path).changes] == ["first.py", "second.py"]
    assert generated.read_text() == edited
    assert (tmp_path / "first.py").read_text().count("import as_layer") == 1


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_a_script_in_a_package_runs_by_its_path_and_as_a_module(tmp_path):
    files = {"pkg/__init__.py": "", "pkg/tools/__init__.py": "", "pkg/tools/train.py": NET + RUN, "pkg/net.py": NET}
    fix(project(tmp_path, files))
    assert list(tmp_path.rglob("op_layers*")) == [tmp_path / "pkg/op_layers.py"]
    python(tmp_path, "pkg/tools/train.py")
    python(tmp_path, "-m", "pkg.tools.train")


def test_files_fixed_one_at_a_time_share_one_copy(tmp_path, keras3):
    scripts = {f"{name}/main.py": NET + RUN for name in ("first", "second", "second/deeper")}
    project(tmp_path, {**scripts, ".git/HEAD": ""})
    for name in scripts:
        fix(tmp_path / name)
    assert len(list(tmp_path.rglob("op_layers*"))) == 1
    assert [keras3.run(tmp_path / name) for name in scripts] == ["", "", ""]


def test_a_folder_of_scripts_in_an_installed_project(tmp_path, keras3):
    files = {"setup.py": "from setuptools import setup\nsetup()\n", "pkg/__init__.py": "import tensorflow\n"}
    files |= {"other/__init__.py": "import tensorflow\n", "examples/demo/main.py": NET + RUN}
    fix(project(tmp_path, files))
    assert keras3.run(tmp_path / "examples/demo/main.py") == ""


def test_a_module_that_is_installed_alone_holds_the_code_itself(tmp_path, keras3):
    files = {"setup.py": "from setuptools import setup\nsetup(py_modules=['main'])\n", "main.py": NET + RUN}
    assert [it.after.path.name for it in fix(project(tmp_path, files)).changes] == ["main.py"]
    assert keras3.run(tmp_path / "main.py") == ""


@pytest.mark.slow
def test_tensorflow_is_imported_no_earlier_than_before(tmp_path):
    early = "import sys\nimport pkg\nassert 'tensorflow' not in sys.modules\n"
    fix(project(tmp_path, {"pkg/__init__.py": "", "pkg/net.py": NET, "main.py": early + NET + RUN}))
    python(tmp_path, "main.py")
