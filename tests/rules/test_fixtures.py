"""Every fixture, on real TensorFlow, before and after its fix. See fixtures/README.md."""

import ast
import re
import shutil
from pathlib import Path

import pytest

from harness.command import write
from tfmigrate import api
from tfmigrate.lint.errors import causes_of
from tfmigrate.lint.registry import all_rules

FIXTURES = Path(__file__).parents[2] / "fixtures"
MARKER = re.compile(r"# (breaks: manual|breaks: unsafe|breaks|follows|fragile)\b")


def fixtures(kind):
    found = sorted(path for path in FIXTURES.glob(f"*/{kind}/*") if path.suffix == ".py" or (path / "main.py").exists())
    return pytest.mark.parametrize("fixture", found, ids=lambda path: f"{path.parts[-3]}/{path.stem}")


def stage(fixture, folder):
    if fixture.is_dir():
        shutil.copytree(fixture, folder)
    else:
        folder.mkdir()
        shutil.copy(fixture, folder / "main.py")
    return folder / "main.py"


@pytest.fixture
def keras3(request, fixture, keras3):
    return request.getfixturevalue("tf_keras") if is_for_tf_keras(fixture) else keras3


def is_for_tf_keras(fixture):
    return "# keras: tf_keras" in (fixture / "main.py" if fixture.is_dir() else fixture).read_text(encoding="utf-8")


def marks(folder):
    """Each marker's kind, file, and the lines of its statement; of a compound statement, its header."""
    for path in folder.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        statements = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt)]
        for number, line in enumerate(text.split("\n"), 1):
            if found := MARKER.search(line):
                node = max((it for it in statements if it.lineno <= number <= it.end_lineno), key=lambda it: it.lineno)
                last = node.body[0].lineno - 1 if hasattr(node, "body") else node.end_lineno
                yield found[1], path.resolve(), range(node.lineno, max(last, number) + 1)


def options(kinds=()):
    return api.Options(no_cache=True, unsafe_fixes="breaks: unsafe" in kinds)


def check(folder):
    result = api.check(folder, options())
    assert result.problems == result.notices == []
    return result.diagnostics


def fix(folder, kinds):
    result = api.fix(folder, options(kinds), write=True)
    assert result.problems == []
    return result


@fixtures("broken")
def test_broken_fixture_is_reported_where_it_breaks(fixture, tmp_path):
    folder = stage(fixture, tmp_path / "code").parent
    expected, found = list(marks(folder)), check(folder)

    for kind, path, lines in expected:
        here = [it for it in found if it.path == path and it.line in lines]
        assert here or kind == "follows", f"nothing is reported at {path.name}:{lines[0]}"
        assert kind != "breaks: unsafe" or "unsafe" in {it.fix for it in here}
    unmarked = [it for it in found if not any(it.path == path and it.line in lines for _, path, lines in expected)]
    assert [it for it in unmarked if it.severity == "error"] == []
    name = fixture.parts[-3].replace("_", "-")
    kinds = {kind for kind, _, _ in expected}
    assert name in {it.name for it in found} or name in {it.name for it in fix(folder, kinds).fixed}


@fixtures("broken")
def test_broken_fixture_fails_before_and_runs_after(fixture, tmp_path, keras3):
    before, after = stage(fixture, tmp_path / "before"), stage(fixture, tmp_path / "after")
    kinds = {kind for kind, _, _ in marks(before.parent)}
    error = keras3.run(before)
    assert bool(error) == any(kind.startswith("breaks") for kind in kinds)
    explained = {rule.code for rule in causes_of(error)}
    assert not explained or explained & {it.code for it in check(before.parent)}, "explain blames another rule"

    result = fix(after.parent, kinds)

    assert fix(after.parent, kinds).changes == []
    if "breaks: manual" in kinds:
        assert not result.changes or "AssertionError" not in keras3.run(after)
    else:
        assert result.diagnostics == []
        assert keras3.run(after) == ""


@fixtures("broken")
def test_fixed_fixture_runs_on_keras_2(fixture, tmp_path, keras2):
    main = stage(fixture, tmp_path / "code")
    kinds = {kind for kind, _, _ in marks(main.parent)}
    if "breaks: manual" in kinds or "# keras: 3" in main.read_text(encoding="utf-8") or is_for_tf_keras(fixture):
        pytest.skip("no fix is owed on Keras 2")
    fix(main.parent, kinds)
    assert keras2.run(main) == ""


@fixtures("clean")
def test_clean_fixture_runs_and_gets_no_finding(fixture, tmp_path, keras3):
    main = stage(fixture, tmp_path / "code")
    assert check(main.parent) == []
    assert keras3.run(main) == ""


@fixtures("working")
def test_working_fixture_gets_no_error_and_survives_safe_fixes(fixture, tmp_path, keras3):
    main = stage(fixture, tmp_path / "code")
    assert [it for it in check(main.parent) if it.severity == "error"] == []
    fix(main.parent, ())
    assert keras3.run(main) == ""


@pytest.mark.parametrize("rule", all_rules().values(), ids=lambda rule: rule.code)
def test_rule_has_broken_and_clean_fixtures(rule):
    folder = FIXTURES / rule.name.replace("-", "_")
    assert any((folder / "broken").iterdir())
    assert any((folder / "clean").iterdir())


@pytest.mark.parametrize("rule", all_rules().values(), ids=lambda rule: rule.code)
def test_documented_example_is_reported_and_fixed_as_shown(rule, tmp_path):
    blocks = dict(re.findall(r"## (Example|Fixed)\n.*?```python\n(.*?)```", rule.documentation, re.DOTALL))
    write(tmp_path, example_files(blocks["Example"]))

    assert rule.code in {it.code for it in check(tmp_path)}
    fix(tmp_path, {"breaks: unsafe"})
    for name, code in example_files(blocks.get("Fixed", blocks["Example"])).items():
        assert (tmp_path / name).read_text(encoding="utf-8") == code


def example_files(block):
    """An example of several files starts each with its name in a comment."""
    first, *named = re.split(r"\n?^# (\w+\.(?:py|toml))\n", block, flags=re.MULTILINE)
    return dict(zip(named[::2], named[1::2], strict=True)) or {"example.py": first}
