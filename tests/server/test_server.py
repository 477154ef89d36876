import subprocess
import sys
from pathlib import Path
from urllib.parse import urldefrag

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from harness.command import BROKEN, CLEAN, GRAPH_FAULT, snapshot, tfmigrate, write
from harness.editor import Editor, span

OPS = "import tensorflow as tf\n\n\ndef grow(x):\n    return tf.exp(x)\n"
MAIN = "import tensorflow as tf\nimport ops\n\nops.grow(tf.ones(3))\n"
MODEL = """import numpy as np
import tensorflow as tf

x = tf.keras.Input((2,))
y = tf.exp(x)
z = tf.concat([y, y], -1)
print(np.round(tf.keras.Model(x, z)(np.array([[0.0, 1.0]])), 2))
"""
SAVES = "import tensorflow as tf\n\ntf.keras.Sequential().save_weights('w.h5')\n"


@pytest.fixture
def start(tmp_path):
    started = []

    def start(files=(), **options):
        started.append(Editor(write(tmp_path, {"pyproject.toml": "", **dict(files)}), **options))
        return started[-1]

    yield start
    for editor in started:
        assert not [it for it in editor.messages if "crashed" in it or "Error in server" in it]
        assert editor.quit() == 0


def test_a_finding_has_its_evidence_and_a_link_to_its_rule(start):
    editor = start({"a.py": BROKEN})
    editor.open("a.py")
    (found,) = editor.diagnostics("a.py")
    assert (found.code, found.range, found.severity) == ("TFM101", span(3, 4, 3, 13), lsp.DiagnosticSeverity.Error)
    assert [(it.location.uri, it.location.range) for it in found.related_information] == [
        (editor.uri("a.py"), span(2, 0, 2, 24))
    ]
    documentation = Path(to_fs_path(urldefrag(found.code_description.href).url)).read_text(encoding="utf-8")
    assert documentation.startswith('"""A TensorFlow op is called on a KerasTensor.')
    editor.close("a.py")
    assert editor.findings("a.py") == []


@pytest.mark.parametrize("is_callee_open", [True, False])
def test_an_unsaved_edit_in_a_caller_shows_in_the_other_file(start, is_callee_open):
    editor = start({"ops.py": OPS, "main.py": MAIN, "closed.py": BROKEN})
    for name in ["main.py", *["ops.py"] * is_callee_open]:
        editor.open(name)
    assert editor.findings("ops.py") == editor.findings("closed.py") == []
    editor.type("main.py", span(3, 12, 3, 19), "keras.Input((3,))")
    assert editor.findings("ops.py") == ["4:11 TFM101"]
    assert editor.diagnostics("ops.py")[0].related_information[0].location.uri == editor.uri("main.py")
    editor.close("main.py")
    assert editor.findings("ops.py") == []


@pytest.mark.slow
@pytest.mark.parametrize("capabilities", [{}, {"capabilities": lsp.ClientCapabilities()}], ids=["lazy", "eager"])
def test_quick_fixes_one_by_one_give_a_program_that_runs(start, capabilities, tmp_path):
    editor = start({"a.py": MODEL}, **capabilities)
    editor.open("a.py")
    for left in (2, 1):
        found = editor.diagnostics("a.py")
        repair, suppression, fix_all = editor.actions("a.py", found[0].range)
        assert len(found) == left and repair.is_preferred and "noqa" in suppression.title
        assert (repair.kind, fix_all.kind, bool(repair.edit)) == (
            "quickfix",
            "source.fixAll.tfmigrate",
            bool(capabilities),
        )
        editor.apply(repair)
    assert editor.findings("a.py") == []
    editor.save_all()
    assert sorted(snapshot(tmp_path)) == ["a.py", "op_layers.py", "pyproject.toml"]
    output = subprocess.run([sys.executable, "a.py"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert output == "[[1.   2.72 1.   2.72]]\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_fix_all_does_what_the_command_does_to_that_file(start, tmp_path, tmp_path_factory, ending):
    files = {
        "pyproject.toml": "",
        "a.py": (MODEL + SAVES + "w = tf.abs(x)  # 😀").replace("\n", ending),
        "b.py": BROKEN,
    }
    editor = start(files)
    editor.open("a.py")
    (action,) = editor.actions("a.py", span(0, 0), ["source.fixAll"])
    editor.apply(action)
    editor.save_all()
    expected = write(tmp_path_factory.mktemp("expected"), files)
    tfmigrate(expected, "fix", "--write", "a.py")
    assert snapshot(tmp_path) == snapshot(expected) != files
    assert [it.code for it in editor.diagnostics("a.py")] == ["TFM121"]


def test_an_unsafe_fix_is_marked_and_takes_its_other_file_along(start):
    editor = start({"a.py": SAVES, "b.py": SAVES.replace("save_", "load_")})
    editor.open("a.py")
    repair = editor.actions("a.py", span(2, 0))[0]
    assert repair.title.endswith("(unsafe)") and not repair.is_preferred
    assert "\ncaution: " in repair.diagnostics[0].message
    editor.apply(repair)
    assert ["'w.weights.h5'" in editor.texts[editor.uri(it)] for it in ("a.py", "b.py")] == [True, True]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("y = tf.exp(x)  ", "y = tf.exp(x)  # noqa: TFM101"),
        ("y = tf.exp(x)  # noqa: E501  # why\n", "y = tf.exp(x)  # noqa: E501, TFM101  # why\n"),
        ("y = tf.exp(x, \\\n  None)\n", "y = tf.exp(x, \\\n  None)  # noqa: TFM101\n"),
        ("y = tf.exp(x, '''a\nb''')\n", "y = tf.exp(x, '''a\nb''')  # noqa: TFM101\n"),
    ],
)
def test_noqa_goes_where_a_comment_may_stand(start, before, after):
    editor, head = start(), BROKEN.removesuffix("y = tf.exp(x)\n")
    editor.open("a.py", head + before)
    editor.apply(next(it for it in editor.actions("a.py", span(3, 0)) if "noqa" in it.title))
    assert editor.texts[editor.uri("a.py")] == head + after
    assert editor.findings("a.py") == []


def test_an_action_for_older_text_is_refused(start):
    editor = start({"a.py": BROKEN})
    editor.open("a.py")
    repair = editor.actions("a.py", span(3, 4))[0]
    editor.type("a.py", span(0, 0), "\n")
    with pytest.raises(JsonRpcException, match="has changed"):
        editor.apply(repair)


def test_hover_shows_each_way_of_running(start):
    editor = start({"ops.py": OPS, "main.py": MAIN + "tf.function(ops.grow)(tf.ones((2, 2)))\n"})
    editor.open("ops.py")
    ways = "x\n[eager] tensor float32 (3,)\n[graph] symbolic tensor float32 (2, 2)\n[graph] unknown"
    assert editor.hover("ops.py", 4, 18) == editor.hover("ops.py", 3, 9) == ways
    assert "[eager] tf.exp, which returns tensor float32 (3,)" in editor.hover("ops.py", 4, 15)
    assert editor.hover("ops.py", 1, 0) is editor.hover("ops.py", 40, 0) is None


def test_positions_count_in_utf_16_and_only_line_ends_end_lines(start):
    editor = start()
    editor.open("a.py", "\f\n# \u2028\n" + BROKEN.replace("y = ", "y = '😀é', "))
    assert editor.findings("a.py") == ["5:11 TFM101"]
    assert "KerasTensor float32 (None, 3)" in editor.hover("a.py", 5, 18)
    editor.type("a.py", span(5, 18, 5, 19), "1.0")
    assert editor.findings("a.py") == []


def test_a_declared_encoding_changes_no_position(start):
    editor = start()
    editor.open("a.py", "# coding: latin-1\n" + BROKEN.replace("y = ", "y = 'éé', "))
    assert editor.findings("a.py") == ["4:10 TFM101"]


def test_half_typed_code_keeps_the_last_good_findings(start):
    editor = start({"ops.py": OPS, "main.py": BROKEN + "import ops\nops.grow(x)\n"})
    editor.open("main.py")
    editor.type("main.py", span(1, 0), "z = tf.abs(\n")
    assert (editor.findings("main.py"), editor.findings("ops.py")) == (["4:4 TFM101"], ["4:11 TFM101"])
    assert editor.actions("main.py", span(4, 4)) == []
    editor.type("main.py", span(1, 11), "1.0)")
    assert len(editor.actions("main.py", span(4, 4))) == 3


def test_a_file_that_never_parsed_does_not_look_clean(start):
    editor = start({"a.py": BROKEN + "if\n"})
    editor.open("a.py")
    editor.type("a.py", span(4, 2), " x")
    assert (editor.findings("a.py"), editor.messages) == ([], ["a.py: syntax error on line 5: invalid syntax"])
    editor.type("a.py", span(4, 4), ": pass")
    assert editor.findings("a.py") == ["3:4 TFM101"]


def test_a_burst_of_edits_ends_with_the_findings_of_the_last(start):
    editor = start({"a.py": BROKEN})
    editor.open("a.py")
    for column, character in enumerate("z = tf.abs(x)"):
        editor.type("a.py", span(4, column), character)
    editor.await_version("a.py")
    assert editor.findings("a.py") == ["3:4 TFM101", "4:4 TFM101"]


def test_a_notebook_is_one_program(start):
    editor = start()
    first, second, third = editor.open_notebook(
        "n.ipynb", "!ls\nimport tensorflow as tf\nx = tf.keras.Input((3,))", "%%time\ny = tf.exp(x)", "pass"
    )
    assert [editor.findings(it) for it in (first, second, third)] == [[], ["1:4 TFM101"], []]
    assert editor.diagnostics(second)[0].related_information[0].location == lsp.Location(first, span(2, 0, 2, 24))
    assert "KerasTensor" in editor.hover(second, 1, 11)
    editor.type(first, span(2, 24), "\nif")
    editor.type(third, span(0, 0, 0, 4), "tf.abs(x)")
    assert [editor.findings(it) for it in (second, third)] == [["1:4 TFM101"], ["0:0 TFM101"]]
    editor.type(first, span(2, 24, 3, 2), "")
    editor.apply(editor.actions(second, span(1, 4))[0])
    assert editor.texts[second].startswith("%%time\ndef define_op_layers():")
    editor.apply(editor.actions(third, span(0, 0))[0])
    assert editor.texts[third] == "as_layer(tf.abs)(x)"
    assert [editor.findings(it) for it in (first, second, third)] == [[], [], []]


def test_changed_settings_and_files_on_disk_are_followed(start, tmp_path):
    editor = start({"a.py": BROKEN + GRAPH_FAULT, "ops.py": OPS}, settings={"ignore": ["TFM101"]})

    def after_writing(name, text):
        write(tmp_path, {name: text})
        event = lsp.FileEvent(editor.uri(name), lsp.FileChangeType.Changed)
        editor.client.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams([event]))
        return [it.code for name in ("a.py", "ops.py") for it in editor.diagnostics(name)]

    editor.open("a.py")
    editor.open("ops.py")
    assert after_writing("main.py", CLEAN) == ["TFM201"]
    editor.client.workspace_did_change_configuration(lsp.DidChangeConfigurationParams({"tfmigrate": {}}))
    assert after_writing("main.py", BROKEN + "import ops\nops.grow(x)\n") == ["TFM101", "TFM201", "TFM101"]
    assert after_writing("pyproject.toml", "[tool.tfmigrate]\nkeras-version = 2\n") == ["TFM201"]
    assert after_writing("pyproject.toml", "[tool.tfmigrate]\nselct = []\n") == ["TFM201"]
    assert editor.messages == ["pyproject.toml: unknown key `selct` in [tool.tfmigrate]; did you mean `select`?"]
    assert after_writing("pyproject.toml", "[tool.tfmigrate]\nexclude = ['a.py']\n") == ["TFM101"]


def test_a_buffer_without_a_file_is_checked_and_a_library_is_not(start):
    editor = start({"env/site-packages/lib.py": BROKEN})
    editor.open("untitled:Untitled-1", BROKEN)
    editor.open("env/site-packages/lib.py")
    assert editor.findings("untitled:Untitled-1") == ["3:4 TFM101"]
    assert editor.findings("env/site-packages/lib.py") == []
    with pytest.raises(JsonRpcException, match="save the file first"):
        editor.apply(editor.actions("untitled:Untitled-1", span(3, 4))[0])


def test_a_large_project_is_shared_among_workers(start):
    padding = f"# {'-' * 100}\n" * 1000
    editor = start({f"m{n}.py": BROKEN + padding for n in range(12)}, settings={"jobs": 2})
    editor.open("m0.py")
    assert editor.findings("m0.py") == ["3:4 TFM101"]


def test_other_commands_do_not_import_pygls(tmp_path):
    outcome = tfmigrate(write(tmp_path, {"a.py": BROKEN}), "check", prelude="import sys\nsys.modules['pygls'] = None")
    assert outcome.status == 1 and "TFM101" in outcome.text
