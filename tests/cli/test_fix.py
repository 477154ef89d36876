import os
import shutil
import signal
import subprocess

import pytest

from harness.command import BROKEN, CLEAN, COMMAND, GRAPH_FAULT, environment, git, notebook, snapshot, tfmigrate, write

AWKWARD_FILES = {
    "plain.py": BROKEN,
    "with space.py": BROKEN.replace("\n", "\r\n"),
    "pkg/__init__.py": "",
    'pkg/größe "1".py': BROKEN.rstrip(),
    "latin.py": f"# coding: latin-1\n{BROKEN}# é ##[error]\n".encode("latin-1"),
    "train.ipynb": notebook(BROKEN),
    "long.py": BROKEN + "".join(f"n{n} = {n}\n\n" for n in range(3000)) + "z = tf.abs(x)\n",
}


def after_the_engine(statement):
    """A prelude that acts between the analysis and the writing."""
    return f"""
from pathlib import Path
from tfmigrate.api.run import Run
fix = Run.fix
def fix_then_act(run):
    result = fix(run)
    {statement}
    return result
Run.fix = fix_then_act
"""


def test_write_says_what_it_did_and_a_second_run_changes_nothing(tmp_path):
    outcome = tfmigrate(write(tmp_path, {"a.py": BROKEN, "b.py": CLEAN}), "fix", "--write")
    assert (outcome.status, outcome.errors) == (0, "")
    assert outcome.text.startswith("Fixed 1 finding in 1 file:\n  1 TFM101 keras-tensor-op\n")
    assert "Created op_layers.py, which the fixed code imports: commit it too.\n" in outcome.text
    fixed = snapshot(tmp_path)
    assert (fixed.keys(), fixed["b.py"]) == ({"a.py", "b.py", "op_layers.py"}, CLEAN.encode())
    assert b"y = as_layer(tf.exp)(x)\n" in fixed["a.py"]
    assert tfmigrate(tmp_path, "fix", "--write").text == "No findings in 3 files.\n"
    assert snapshot(tmp_path) == fixed


def test_the_diff_writes_nothing_and_applies_to_give_what_write_gives(tmp_path):
    written, by_git, by_patch = (write(tmp_path / name, AWKWARD_FILES) for name in ("written", "git", "patch"))
    before = snapshot(by_git)
    outcome = tfmigrate(by_git, "fix")
    assert (outcome.status, snapshot(by_git)) == (1, before)
    assert "Would fix 7 findings" in outcome.errors
    assert tfmigrate(written, "fix", "--write").status == 0
    git(by_git, "apply", stdin=outcome.output)
    assert snapshot(by_git) == snapshot(written)
    if shutil.which("patch"):
        subprocess.run(["patch", "-p1", "--binary"], cwd=by_patch, input=outcome.output, check=True)
        assert snapshot(by_patch) == snapshot(written)


def test_a_diff_with_control_characters_is_exact_in_a_file(tmp_path):
    project = write(tmp_path / "project", {"a.py": BROKEN + "red = '\x1b[31m'\n"})
    with open(tmp_path / "fix.patch", "wb") as patch:
        subprocess.run([COMMAND, "fix"], cwd=project, stdout=patch, env=environment())
    git(project, "apply", "../fix.patch")
    assert (project / "a.py").read_text().endswith("y = as_layer(tf.exp)(x)\nred = '\x1b[31m'\n")


def test_piped_code_comes_back_fixed_and_the_file_is_untouched(tmp_path):
    write(tmp_path, {"a.py": CLEAN})
    outcome = tfmigrate(tmp_path, "fix", "--write", "--stdin-filename", "a.py", stdin=BROKEN.encode())
    assert (outcome.status, outcome.text.endswith("y = as_layer(tf.exp)(x)\n")) == (0, True)
    assert "Created op_layers.py" in outcome.errors
    assert ((tmp_path / "a.py").read_text(), (tmp_path / "op_layers.py").exists()) == (CLEAN, True)


@pytest.mark.parametrize(("piped", "arguments"), [(b"def (\xff", []), (BROKEN.encode(), ["--select", "nothing"])])
def test_piped_code_comes_back_whole_when_the_run_fails(tmp_path, piped, arguments):
    outcome = tfmigrate(tmp_path, "fix", "--write", "-", *arguments, stdin=piped)
    assert (outcome.status, outcome.output) == (2, piped)


def test_modes_and_symlinks_are_kept(tmp_path):
    write(tmp_path, {"run.py": BROKEN, "real.py": BROKEN})
    (tmp_path / "run.py").chmod(0o751)
    os.symlink("real.py", tmp_path / "link.py")
    assert tfmigrate(tmp_path, "fix", "--write", "run.py", "link.py").status == 0
    assert (tmp_path / "run.py").stat().st_mode & 0o777 == 0o751
    assert os.readlink(tmp_path / "link.py") == "real.py"
    assert all("as_layer" in (tmp_path / name).read_text() for name in ("run.py", "real.py"))


@pytest.mark.parametrize("replacements", [0, 1, 2])
def test_a_kill_leaves_each_file_old_or_new_and_no_import_dangling(tmp_path, replacements):
    prelude = f"""
import os, signal
replace, allowed = os.replace, iter(range({replacements}))
def replace_or_die(source, destination):
    if next(allowed, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    replace(source, destination)
os.replace = replace_or_die
"""
    write(tmp_path, {"a.py": BROKEN, "b.py": BROKEN})
    assert tfmigrate(tmp_path, "fix", "--write", "--no-cache", prelude=prelude).status == -signal.SIGKILL
    files = snapshot(tmp_path)
    assert ("op_layers.py" in files, b"as_layer" in files["a.py"]) == (replacements >= 1, replacements >= 2)
    assert files["b.py"] == BROKEN.encode()
    assert files["a.py"].endswith(b"(x)\n")


def test_a_full_disk_costs_only_the_files_that_need_the_room(tmp_path):
    write(tmp_path, {"a.py": BROKEN, "graph.py": GRAPH_FAULT})
    prelude = after_the_engine("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))")
    outcome = tfmigrate(tmp_path, "fix", "--write", "--no-cache", prelude=prelude)
    assert outcome.status == 2
    assert outcome.errors == "error: a.py: not written, because its fix needs op_layers.py: File too large\n"
    assert "Fixed 1 finding in 1 file:\n  1 TFM201" in outcome.text
    assert "1 finding could not be fixed in this run:\n  1 TFM101 keras-tensor-op (a.py:4)" in outcome.text
    files = snapshot(tmp_path)
    assert (files.keys(), files["a.py"]) == ({"a.py", "graph.py"}, BROKEN.encode())
    assert files["graph.py"] != GRAPH_FAULT.encode()


def test_a_file_changed_during_the_run_is_not_overwritten(tmp_path):
    write(tmp_path, {"a.py": BROKEN, "b.py": BROKEN})
    outcome = tfmigrate(tmp_path, "fix", "--write", prelude=after_the_engine("Path('a.py').write_text('theirs = 1')"))
    assert (outcome.status, (tmp_path / "a.py").read_text()) == (2, "theirs = 1")
    assert "a.py: not written: it was changed by someone else during the run" in outcome.errors
    assert "as_layer" in (tmp_path / "b.py").read_text()


def test_a_module_that_appears_during_the_run_is_neither_overwritten_nor_imported(tmp_path):
    write(tmp_path, {"a.py": BROKEN})
    prelude = after_the_engine("Path('op_layers.py').write_text('theirs = 1')")
    outcome = tfmigrate(tmp_path, "fix", "--write", prelude=prelude)
    assert (outcome.status, snapshot(tmp_path)) == (2, {"a.py": BROKEN.encode(), "op_layers.py": b"theirs = 1"})
    assert "another file of that name appeared" in outcome.errors
