import json

import nbformat

from harness.command import BROKEN, findings, notebook, tfmigrate, write

OUTPUTS = [{"output_type": "stream", "name": "stdout", "text": ["größe\n"]}]
CELLS = [
    {"cell_type": "markdown", "source": ["# y = tf.exp(x)"]},
    "%matplotlib inline\nimport tensorflow as tf\nfiles = !ls",
    {"source": ["x = tf.keras.Input((3,))"], "outputs": OUTPUTS, "execution_count": 7},
    {"source": ["%%time\n", "!echo it's\n", "y = tf.exp(x)"], "outputs": OUTPUTS},
    "%%bash\ny = tf.exp(x)",
    "x = !ls\ntf.exp(x)",
]


def test_values_flow_across_cells_and_findings_name_the_cell(tmp_path):
    [found] = findings(write(tmp_path, {"a.ipynb": notebook(*CELLS)}))
    assert (found["cell"], found["line"], found["column"]) == (4, 3, 5)
    assert (found["evidence"][0]["cell"], found["evidence"][0]["line"]) == (3, 1)
    assert "  --> a.ipynb:cell 4:3:5\n 3 | y = tf.exp(x)\n" in tfmigrate(tmp_path, "check").text


def test_the_wrapper_arrives_as_a_cell_and_only_the_edited_source_changes(tmp_path):
    before = notebook(*CELLS)
    outcome = tfmigrate(write(tmp_path, {"a.ipynb": before}), "fix", "--write", "--no-cache")
    assert (outcome.status, "Added a cell to a.ipynb" in outcome.text) == (0, True)
    assert [path.name for path in tmp_path.iterdir()] == ["a.ipynb"]
    text = (tmp_path / "a.ipynb").read_text()
    after = json.loads(text)
    nbformat.validate(after)
    [wrapper] = [cell for cell in after["cells"] if not cell["id"].startswith("cell-")]
    assert "def as_layer(" in "".join(wrapper["source"])
    expected = json.loads(before)
    expected["cells"][3]["source"][2] = "y = as_layer(tf.exp)(x)"
    expected["cells"].insert(after["cells"].index(wrapper), wrapper)
    assert text == json.dumps(expected, indent=1, ensure_ascii=False) + "\n"
    assert tfmigrate(tmp_path, "fix").output == b""


def test_a_fixed_notebook_runs(tmp_path, keras3):
    def error_from_running():
        cells = json.loads((tmp_path / "a.ipynb").read_text())["cells"]
        script = "\n".join(f"exec({''.join(cell['source'])!r})" for cell in cells)
        return keras3.run(write(tmp_path / "run", {"cells.py": script}) / "cells.py")

    use = "assert abs(tf.keras.Model(x, y)(tf.ones((1, 3)))[0, 0] - 2.718282) < 1e-5"
    write(tmp_path, {"a.ipynb": notebook("import tensorflow as tf", "x = tf.keras.Input((3,))", "y = tf.exp(x)", use)})
    assert "KerasTensor cannot be used as input" in error_from_running()
    assert tfmigrate(tmp_path, "fix", "--write", "a.ipynb").status == 0
    assert error_from_running() == ""


def test_a_cell_that_does_not_parse_is_named_and_the_others_are_fixed(tmp_path):
    newer = "type Pair[T] = tuple[T, T]\nz = tf.abs(x)"
    outcome = tfmigrate(write(tmp_path, {"a.ipynb": notebook("to do: (", BROKEN, newer)}), "fix", "--write")
    assert (outcome.status, outcome.errors.count("error: ")) == (2, 1)
    assert outcome.errors.startswith("error: a.ipynb: cell 1 was skipped: syntax error on its line 1")
    text = (tmp_path / "a.ipynb").read_text()
    assert all(part in text for part in ('"to do: ("', "as_layer(tf.exp)(x)", "as_layer(tf.abs)(x)"))


def test_the_suffix_may_be_in_capitals(tmp_path):
    assert [found["cell"] for found in findings(write(tmp_path, {"A.IPYNB": notebook(BROKEN)}))] == [1]
