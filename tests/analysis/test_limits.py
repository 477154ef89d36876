"""Shapes of code that would blow up a naive analysis. Work is counted in statements run, not timed."""

import pytest

from harness.programs import HEADER, check, places, project
from tfmigrate.analysis.driver import entries
from tfmigrate.analysis.interpreter import functions

START = "f0(layers.Input((2,)))\n"


def chain(length, calls=1):
    body = "".join(f"def f{n}(x):\n    return {' + '.join([f'f{n + 1}(x)'] * calls)}\n" for n in range(length))
    return f"{body}def f{length}(x):\n    return tf.exp(x)\n{START}"


PROGRAMS = {
    "doubling calls": lambda n: chain(n // 5, calls=2),
    "deep chain": chain,
    "recursion": lambda n: (
        "".join(f"def f{i}(x):\n    return f{(i + 1) % n}(x) + f0(x)\n" for i in range(n - 1))
        + f"def f{n - 1}(x):\n    return tf.exp(x) + f0(x)\n{START}"
    ),
    "fan-in": lambda n: (
        "def f(x, name):\n    return tf.exp(x)\nx = layers.Input((2,))\n" + "".join(f"f(x, 'n{i}')\n" for i in range(n))
    ),
    "long function": lambda n: (
        "def f0(x):\n"
        + "".join(f"    if x.name:\n        v{i} = x + {i}\n" for i in range(5 * n))
        + f"    return tf.exp(x)\n{START}"
    ),
    "nested loops": lambda n: (
        "def f0(x):\n"
        + "".join(f"{' ' * i} for i{i} in [x, 1, x]:\n{' ' * i}  y = x\n" for i in range(n // 20))
        + f" return tf.exp(x)\n{START}"
    ),
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_work_grows_in_proportion_to_the_code(program, tmp_path, monkeypatch):
    steps, analyse = [], entries.analyse

    def counted(*arguments):
        run = analyse(*arguments)
        steps.append(run.steps)
        return run

    monkeypatch.setattr(entries, "analyse", counted)
    for size in (150, 300):
        result = check(project(tmp_path, {"main.py": HEADER + program(size)}))
        assert [(it.code, it.severity) for it in result.diagnostics] == [("TFM101", "error")]
    assert steps[1] <= 2.5 * steps[0]


def test_a_limit_that_is_reached_is_named(tmp_path, monkeypatch):
    project(tmp_path, {"main.py": HEADER + chain(functions.DEEPEST_CALL + 5)})
    result = check(tmp_path)
    assert len(places(result)) == 1
    assert "more than 100 deep" in result.notices[0].message

    monkeypatch.setattr(functions, "MOST_STEPS", 50)
    assert any("beyond 50 steps" in notice.message for notice in check(tmp_path).notices)
