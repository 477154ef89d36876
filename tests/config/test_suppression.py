import pytest

from harness.command import findings, notebook, snapshot, tfmigrate, write

HEAD = "import tensorflow as tf\nx = tf.keras.Input((3,))\n"
SUPPRESSED = {
    "code": "y = tf.exp(x)  # noqa: TFM101",
    "bare": "y = tf.exp(x)  # noqa",
    "name": "y = tf.exp(x)  # noqa: keras-tensor-op",
    "among_others": "y = tf.exp(x)  # type: ignore # NOQA:E501,TFM101 kept for Keras 2",
    "first_line": "y = [  # noqa: TFM101\n    tf.exp(x),\n]",
    "last_line": "y = tf.exp(\n    x\n)  # noqa: TFM101",
    "whole_file": "y = tf.exp(x)\n# tfmigrate: noqa",
    "whole_file_code": "# tfmigrate: noqa: TFM101\ny = tf.exp(x)",
}
REPORTED = {
    "other_code": "y = tf.exp(x)  # noqa: TFM201, E501",
    "no_code": "y = tf.exp(x)  # noqa: because",
    "other_line": "# noqa: TFM101\ny = tf.exp(x)",
    "other_element": "y = [\n    1,  # noqa\n    tf.exp(x),\n]",
    "in_a_string": "y = tf.exp(x), '# noqa'\ns = '''\n# tfmigrate: noqa\n'''",
    "other_tool": "y = tf.exp(x)  # ruff: noqa",
    "whole_file_other_code": "# tfmigrate: noqa: TFM201\ny = tf.exp(x)",
}


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path, {f"m_{name}.py": f"{HEAD}{body}\n" for name, body in (SUPPRESSED | REPORTED).items()})


def test_only_a_matching_comment_suppresses(folder):
    assert {found["path"] for found in findings(folder)} == {f"m_{name}.py" for name in REPORTED}


def test_a_suppressed_finding_is_not_fixed(folder):
    write(folder, {"both.py": f"{HEAD}a = tf.exp(x)  # noqa: TFM101\nb = tf.abs(x)\n"})
    before = snapshot(folder)
    assert tfmigrate(folder, "fix", "--write").status == 0
    after = snapshot(folder)
    assert {name for name in before if before[name] == after[name]} == {f"m_{name}.py" for name in SUPPRESSED}
    assert after["both.py"].endswith(b"a = tf.exp(x)  # noqa: TFM101\nb = as_layer(tf.abs)(x)\n")


def test_in_a_notebook_a_comment_holds_for_its_own_cell(tmp_path):
    write(tmp_path, {"a.ipynb": notebook(HEAD, "tf.exp(x)  # noqa: TFM101", "tf.exp(x)")})
    assert [found["cell"] for found in findings(tmp_path)] == [3]
