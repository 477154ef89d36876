import re
import subprocess
import sys
from pathlib import Path

import pytest

import tfmigrate
from harness.command import BROKEN, CLEAN, snapshot, write


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path, {"src/a.py": BROKEN})


def test_check_returns_findings_and_problems(project):
    result = tfmigrate.check(["src", "gone.py"])
    assert [(found.code, found.path, found.line) for found in result.diagnostics] == [
        ("TFM101", project / "src/a.py", 4)
    ]
    assert [problem.path.name for problem in result.problems] == ["gone.py"]
    assert tfmigrate.check("src", tfmigrate.Options(ignore=["TFM1"])).diagnostics == []


def test_fix_writes_only_when_asked(project):
    planned = tfmigrate.fix()
    assert snapshot(project) == {"src/a.py": BROKEN.encode()}
    assert (len(tfmigrate.fix(write=True).fixed), planned.diagnostics) == (1, [])
    assert snapshot(project) == {f"src/{change.after.path.name}": change.after.data for change in planned.changes}


def test_contents_stand_in_for_the_disk(project):
    assert tfmigrate.check("src", contents={Path("src/a.py"): CLEAN.encode()}).diagnostics == []


def test_importing_the_package_imports_nothing_else():
    script = "import sys; before = set(sys.modules); import tfmigrate; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["tfmigrate"]


def test_the_documented_example_runs(project, capsys):
    page = (Path(__file__).parents[2] / "docs/api.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert "TFM101" in capsys.readouterr().out
    assert "as_layer" in (project / "src/a.py").read_text()


def test_libcst_is_left_as_it_is_for_the_calling_program(project):
    script = "import tfmigrate; tfmigrate.check('src'); import libcst; libcst.Name('a').value = 'b'"
    assert "FrozenInstanceError" in subprocess.run([sys.executable, "-c", script], capture_output=True).stderr.decode()
