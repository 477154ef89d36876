import itertools
import os
import random

import pytest

from harness.command import git, write
from tfmigrate.config.discovery import Discovery
from tfmigrate.config.settings import Configuration, Options


def discover(folder, *paths, **options):
    """The targets and their context, relative to the folder."""
    discovery = Discovery(Configuration(Options(**options), folder))
    targets, problems = discovery.targets([folder / path for path in paths or ["."]])
    assert problems == []
    return [[path.relative_to(folder).as_posix() for path in found] for found in (targets, discovery.context(targets))]


def empty(*names):
    return dict.fromkeys(names, "")


def test_environments_and_tool_folders_are_skipped(tmp_path):
    skipped = ["env/pyvenv.cfg", "env/a.py", "conda/conda-meta/x", "conda/a.py", ".ipynb_checkpoints/a.ipynb", "a.txt"]
    write(tmp_path, empty("a.py", "b/c.ipynb", "lib/site-packages/a.py", *skipped))
    assert discover(tmp_path)[0] == ["a.py", "b/c.ipynb"]


def test_ignored_files_are_those_that_git_ignores(tmp_path):
    names = ["a.py", "top.py", "x_pb2.py", "keep_pb2.py", "local.py", "build/a.py", "data/a.py", "data/keep/a.py"]
    write(tmp_path, empty(*names, *(f"src/{name}" for name in names)))
    git(tmp_path, "init")
    rules = "build/\n/top.py\n*_pb2.py\n!keep_pb2.py\n!\ndata/*\n!data/keep\n"
    write(tmp_path, {".gitignore": rules, "src/.gitignore": "/a.py\n!x_pb2.py\n", ".git/info/exclude": "local.py"})
    by_git = git(tmp_path, "ls-files", "--others", "--exclude-standard", "*.py").decode().split()
    assert sorted(discover(tmp_path)[0]) == by_git
    assert sorted(discover(tmp_path, "src")[0]) == [name for name in by_git if name.startswith("src/")]
    assert len(discover(tmp_path, respect_gitignore=False)[0]) == 2 * len(names)


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("gen", ["a.py", "src/a.py"]),
        ("a.py", ["gen/b.py", "src/gen/b.py"]),
        ("./gen", ["a.py", "src/a.py", "src/gen/b.py"]),
        ("src/*", ["a.py", "gen/b.py"]),
        ("**/gen/*.py", ["a.py", "src/a.py"]),
    ],
)
def test_exclude_patterns(tmp_path, pattern, left):
    root = tmp_path / "gen" / "[odd] name"
    write(root, empty("a.py", "gen/b.py", "src/a.py", "src/gen/b.py"))
    write(root, {"pyproject.toml": f"[tool.tfmigrate]\nexclude = ['{pattern}']"})
    assert discover(root)[0] == left
    assert discover(root, "a.py", "gen/b.py", "src/a.py", "src/gen/b.py", force_exclude=True)[0] == left


def test_named_paths_are_checked_though_left_out(tmp_path):
    write(tmp_path, {**empty("a.py", "build/x/a.py", "old/x/a.py", "script"), ".gitignore": "build/"})
    write(tmp_path, {"pyproject.toml": "[tool.tfmigrate]\nexclude = ['./old']"})
    assert discover(tmp_path, "build", "old") == [["build/x/a.py", "old/x/a.py"], []]
    assert discover(tmp_path, "script") == [["script"], ["a.py"]]


def test_context_is_the_rest_of_the_nearest_project(tmp_path):
    write(tmp_path, empty("setup.cfg", "outer.py", "p/setup.py", "p/src/a.py", "p/b.py", "p/c.ipynb", "p/out/d.py"))
    write(tmp_path, {"p/.gitignore": "out"})
    assert discover(tmp_path, "p/src/a.py")[1] == ["p/b.py", "p/c.ipynb", "p/setup.py"]


def test_without_a_project_context_is_the_package_or_the_siblings(tmp_path):
    write(tmp_path, empty("a.py", "b.py", "other/c.py", "pkg/__init__.py", "pkg/sub/__init__.py", "pkg/sub/d.py"))
    assert discover(tmp_path, "a.py")[1] == ["b.py"]
    assert discover(tmp_path, "pkg/sub/d.py")[1] == ["pkg/__init__.py", "pkg/sub/__init__.py"]


def test_an_installed_package_is_not_part_of_the_project_around_it(tmp_path):
    site = ".venv/lib/site-packages"
    write(tmp_path, empty("setup.py", f"{site}/pkg/__init__.py", f"{site}/pkg/a.py", f"{site}/other/__init__.py"))
    write(tmp_path, {".venv/.gitignore": "*"})
    assert discover(tmp_path, f"{site}/pkg") == [[f"{site}/pkg/__init__.py", f"{site}/pkg/a.py"], []]
    assert discover(tmp_path, f"{site}/pkg/a.py")[1] == [f"{site}/pkg/__init__.py"]


def test_a_home_folder_under_git_is_no_project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path, {**empty(".git/HEAD", "work/a.py", "other/b.py"), ".gitignore": "*"})
    assert discover(tmp_path, "work") == [["work/a.py"], []]


def test_a_linked_file_counts_once_and_a_linked_folder_is_not_followed(tmp_path):
    write(tmp_path, empty("src/a.py"))
    os.symlink("src/a.py", tmp_path / "link.py")
    os.symlink("..", tmp_path / "src/loop")
    assert discover(tmp_path)[0] == ["src/a.py"]


def test_random_ignore_rules_agree_with_git(tmp_path):
    dice, names = random.Random(0), ("a", "b", "ab")
    files = [f"{'/'.join(parts)}.py" for depth in (1, 2, 3) for parts in itertools.product(names, repeat=depth)]

    def pattern():
        parts = dice.choices((*names, "*", "**", "a*", "?", "*.py", "a.py"), k=dice.randint(1, 3))
        return (
            dice.choice(("", "", "!")) + dice.choice(("", "", "/")) + "/".join(parts) + dice.choice(("", "", "/", " "))
        )

    rules = ["a/**\n!a/b/", "a/**\n!a/b/a.py", "a/**\n!a/a.py", "a/**\n!a/**/\n!a.py", "*\n!*/\n!b.py"]
    rules += ["\n".join(pattern() for _ in range(4)) for _ in range(60)]
    git(tmp_path, "init", "-q")
    for number, text in enumerate(rules):
        write(tmp_path / str(number), {**empty(*files), ".gitignore": text, "b/.gitignore": pattern()})
    assert (
        sorted(discover(tmp_path)[0])
        == git(tmp_path, "ls-files", "--others", "--exclude-standard", "*.py").decode().split()
    )


def test_the_ignore_file_that_git_is_set_to_use_counts(tmp_path):
    git(write(tmp_path, {**empty("a.py", "scratch.py"), "mine": "scratch*"}), "init", "-q")
    git(tmp_path, "config", "core.excludesFile", str(tmp_path / "mine"))
    assert discover(tmp_path)[0] == ["a.py"]
