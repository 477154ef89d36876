"""Install from a copy of the checkout, as users do. These tests need a package index."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.command import BROKEN, environment, git, notebook, write

CHECKOUT = Path(__file__).parents[2]
SHIPPED = ["tfmigrate", "rules", "pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"]

needs_uv = pytest.mark.skipif(not shutil.which("uv"), reason="uv is not installed")


def run(folder, *command, **env):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env=environment(**env))
    return done.returncode, done.stdout + done.stderr


def succeed(folder, *command):
    status, output = run(folder, *command)
    assert status == 0, output
    return output


def shipped(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.suffix in (".py", ".toml", ".typed")}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in SHIPPED:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, folder)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "--message", "Release")
    return folder


@needs_uv
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_checks_and_fixes_without_tensorflow(tmp_path, repository, origin):
    requirement = f"git+{repository.as_uri()}"
    if origin == "wheel":
        succeed(tmp_path, "uv", "build", "--python", sys.executable, "--out-dir", "dist", repository)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    succeed(tmp_path, "uv", "venv", "--python", sys.executable, "env")
    succeed(tmp_path, "uv", "pip", "install", "--python", "env", requirement)
    installed = {path.name for path in tmp_path.glob("env/lib/*/site-packages/*")}
    assert ("tfmigrate" in installed, installed & {"tensorflow", "keras", "rules", "tests"}) == (True, set())

    [package] = tmp_path.glob("env/lib/*/site-packages/tfmigrate")
    assert shipped(package) == shipped(CHECKOUT / "tfmigrate") | {"rules" / it for it in shipped(CHECKOUT / "rules")}

    project = write(tmp_path / "project", {"src/net/__init__.py": "", "src/net/model.py": BROKEN})
    command = tmp_path / "env/bin/tfmigrate"
    status, output = run(project, command, "check", "src/")
    assert (status, "src/net/model.py:4:5" in output) == (1, True)
    assert "Created src/net/op_layers.py" in succeed(project, command, "fix", "--write")
    assert "No findings" in succeed(project, command, "check", "src/")


def test_both_hooks_run_on_scripts_and_notebooks(tmp_path, repository):
    settings = "[tool.tfmigrate]\nexclude = ['old']\n"
    files = {"a.py": BROKEN, "b.ipynb": notebook(BROKEN), "old/c.py": BROKEN, "pyproject.toml": settings}
    project = write(tmp_path / "project", files)
    git(project, "init")
    git(project, "add", ".")
    command = [sys.executable, "-m", "pre_commit", "try-repo", repository, "--all-files"]
    status, output = run(project, *command, PRE_COMMIT_HOME=str(tmp_path / "home"))
    checked, _, fixed = output.partition("- hook id: tfmigrate-fix")
    assert status == 1
    assert all(part in checked for part in ("a.py:4:5", "b.ipynb:cell 1:4:5", "Found 2 errors")), output
    assert all(part in fixed for part in ("files were modified", "Fixed 2 findings", "Created op_layers.py")), output
    assert ["as_layer" in (project / name).read_text() for name in files] == [True, True, False, False]
