import json

import pytest

from harness.command import BROKEN, CLEAN, GRAPH_FAULT, reported, tfmigrate, write


def entries(file):
    return [(entry["path"], entry["code"], entry["count"]) for entry in json.loads(file.read_text())["findings"]]


def test_accepted_findings_survive_moving_and_new_ones_are_reported_and_fixed(tmp_path):
    write(tmp_path, {"setup.py": "", "src/a.py": BROKEN})
    recorded = tfmigrate(tmp_path, "check", "--write-baseline")
    assert (recorded.status, recorded.text.startswith("Recorded 1 finding in tfmigrate-baseline.json.")) == (0, True)

    moved = "# A new first line.\n" + BROKEN.replace("y = tf.exp(x)", "y = tf.exp(\n    x,\n)")
    outcome = tfmigrate(write(tmp_path, {"src/a.py": moved}) / "src", "check")
    assert (outcome.status, "The baseline hides 1 finding" in outcome.text) == (0, True)

    write(tmp_path, {"src/a.py": BROKEN.replace("y = ", "z = tf.exp(x)\ny = ") + "y = tf.exp(x)\n"})
    assert reported(tmp_path) == ["src/a.py:4 TFM101", "src/a.py:6 TFM101"]
    assert len(reported(tmp_path, "--no-baseline")) == 3
    assert tfmigrate(tmp_path, "fix", "--write").status == 0
    assert (tmp_path / "src/a.py").read_text().endswith("(tf.exp)(x)\ny = tf.exp(x)\ny = as_layer(tf.exp)(x)\n")


def test_writing_replaces_only_the_entries_that_the_run_can_vouch_for(tmp_path):
    write(tmp_path, dict.fromkeys(["fixed.py", "gone.py", "unnamed.py", "unparsed.py"], BROKEN) | {"g.py": GRAPH_FAULT})
    flags = ["--write-baseline", "--baseline", "known.json"]
    tfmigrate(tmp_path, "check", *flags)
    write(tmp_path, {"fixed.py": CLEAN, "unparsed.py": "def ("})
    (tmp_path / "gone.py").unlink()
    assert tfmigrate(tmp_path, "check", *flags, "--select", "TFM1", "fixed.py", "unparsed.py", "g.py").status == 2
    assert entries(tmp_path / "known.json") == [
        ("g.py", "TFM201", 1),
        ("unnamed.py", "TFM101", 1),
        ("unparsed.py", "TFM101", 1),
    ]


@pytest.mark.parametrize(
    ("content", "message"), [('{"version": 2}', "has version 2"), ('{"name": "mine"}', "is not a tfmigrate baseline")]
)
def test_another_kind_of_file_is_refused_and_not_overwritten(tmp_path, content, message):
    write(tmp_path, {"a.py": BROKEN, "other.json": content})
    outcome = tfmigrate(tmp_path, "check", "--baseline", "other.json", "--write-baseline")
    assert (outcome.status, message in outcome.errors) == (2, True)
    assert (tmp_path / "other.json").read_text() == content
