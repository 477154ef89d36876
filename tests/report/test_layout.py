from pathlib import Path

import pytest

from tfmigrate.base.text import printable
from tfmigrate.lint.results import CheckResult, Diagnostic, Evidence, FixResult
from tfmigrate.report import findings, summary
from tfmigrate.report.terminal import columns
from tfmigrate.source.file import FileChange, load


def diagnostic(text="y = «f(x)»", **fields):
    """A finding on the code between the guillemets."""
    source = load(Path.cwd() / "a.py", text.replace("«", "").replace("»", "").encode())
    span = (text.index("«"), text.index("»") - 1)
    (line, column, _), (end_line, end_column, _) = map(source.position, span)
    defaults = {"code": "TFM101", "name": "op", "severity": "error", "silent": False, "message": "it breaks"}
    defaults |= {"evidence": (), "fix": "safe", "advice": "wrap it", "caveat": None, "cell": None}
    place = {"line": line, "column": column, "end_line": end_line, "end_column": end_column}
    return Diagnostic(**defaults | fields, **place, path=source.path, source=source, span=span, statement=span)


def shown(lines):
    return [printable("".join(text for text, _ in line)) for line in lines]


@pytest.mark.parametrize("before", ["\t\t", "s = '語語'; ", "s = '\x1b'; ", "a" * 500 + " = ", "語" * 500 + " = "])
def test_carets_stand_under_the_code(before):
    _, _, code, carets, *_ = shown(findings.full(diagnostic(f"{before}«f(x)» + {'b' * 500}"), 80))
    assert (carets.index("^"), carets.count("^")) == (columns(code[: code.index("f(x)")]), 4)
    assert columns(code) <= 80


def test_a_long_call_shows_its_first_and_last_lines():
    lines = shown(findings.full(diagnostic("y = «f(\n  a,\n  b,\n  c,\n)»"), 80))
    assert lines[2:-2] == [" 1 | y = f(", "   |     ^^", " 2 |   a,", " ...", " 5 | )"]


@pytest.mark.parametrize("width", [80, 120])
def test_prose_wraps_to_the_terminal_and_loses_no_word(width):
    prose = "some words that go on " * 9
    found = diagnostic(message=prose, advice=prose, caveat=prose, evidence=(Evidence(Path("b.py"), 3, prose),))
    lines = shown(findings.full(found, width))
    assert max(map(len, lines)) <= width
    assert " ".join(lines).split() == " ".join(shown(findings.full(found, None))).split()


def test_the_summary_names_silent_changes_first():
    found = [
        diagnostic(),
        diagnostic(fix=None),
        diagnostic(code="TFM120", silent=True, severity="warning", fix="unsafe"),
    ]
    assert shown(summary.of_check(CheckResult(found, 7, [], []), 0)) == [
        "1 silent change: the code runs, but gives other numbers.",
        "  1 TFM120 op (a.py:1)",
        "Found 2 errors and 1 warning in 1 file (7 checked).",
        "  1 can be fixed with `tfmigrate fix --write`",
        "  1 can be fixed with `tfmigrate fix --write --unsafe-fixes`",
        "  1 must be changed by hand",
    ]


def test_after_a_fix_the_summary_says_what_is_done_and_what_is_left():
    fixed = [diagnostic(caveat="old weights need converting")] * 2
    left = [diagnostic(code="TFM102", fix="unsafe"), diagnostic(code="TFM103", fix=None)]
    source = fixed[0].source
    changes = [FileChange(None, load(Path.cwd() / "op_layers.py", b"")), FileChange(source, source)]
    assert shown(summary.of_fix(FixResult(left, 1, [], [], fixed, changes, []), 0, written=True)) == [
        "Fixed 2 findings in 1 file:",
        "  2 TFM101 op",
        "    caution: old weights need converting (a.py)",
        "Created op_layers.py, which the fixed code imports: commit it too.",
        "--unsafe-fixes would fix 1 finding:",
        "  1 TFM102 op (a.py:1)",
        "1 finding left to change by hand:",
        "  1 TFM103 op (a.py:1)",
    ]
