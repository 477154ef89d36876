from harness.programs import project
from tfmigrate.analysis.domain.observed import Recording, Sighting, Sort, TracedCall
from tfmigrate.api.run import Run
from tfmigrate.config.settings import Options
from tfmigrate.engine.recordings import carried

KERAS_TENSOR = Sort("KerasTensor", "float32", (None, 3))


def run_with(folder, code, *places, **options):
    path = project(folder, {"net.py": code}) / "net.py"
    lines = path.read_text().split("\n")
    seen = [Sighting(line, lines[line - 1].rindex(name), name, "eager", sort) for line, name, sort in places]
    run = Run([path], Options(no_cache=True, **options))
    run.recordings = {path: Recording(lines=frozenset((it.line, "eager") for it in seen), values=frozenset(seen))}
    return run


def test_a_value_follows_its_name_through_edits_and_a_repaired_call_is_dropped():
    old = "é = f(x)\nx = g(x)\ny = h(x)\n"
    new = "import wrap\n\né = wrap(f)(x)\nx = [g(x)]\ny = h(1)\n"
    values = [Sighting(line, column, "x", "eager", KERAS_TENSOR) for line, column in ((1, 7), (2, 6), (3, 6))]
    calls = [TracedCall("f", 1, (1, 5, 1, 9), (0,)), TracedCall("g", 2, (2, 4, 2, 8), (0,))]

    moved = carried(Recording(frozenset(calls), frozenset([(3, "graph")]), frozenset(values)), old, new)

    assert sorted((it.line, it.column) for it in moved.values) == [(3, 13), (4, 7)]
    assert ([it.span for it in moved.calls], moved.lines) == ([(4, 5, 4, 9)], {(5, "graph")})


def test_what_was_seen_serves_a_later_round_of_fixes(tmp_path):
    """The op is known only once its moved module is."""
    code = """
        from keras.utils.np_utils import to_categorical
        import tensorflow as tf
        x = eval("")
        y = tf.keras.optimizers.SGD(lr=0.1, decay=1e-4) and x == 0
        z = tf.abs(x == 0)
    """
    result = run_with(tmp_path, code, (5, "x", KERAS_TENSOR), unsafe_fixes=True).fix()
    assert result.diagnostics == []
    assert "z = as_layer(tf.abs)(as_layer(" in result.changes[-1].after.code


def test_a_fix_that_rests_on_one_run_is_unsafe_unless_it_suits_any_value(tmp_path):
    code = """
        import tensorflow as tf
        x, size = eval("")
        tf.abs(x)
        tf.keras.Input(size)
    """
    found = run_with(tmp_path, code, (3, "x", KERAS_TENSOR), (4, "size", Sort("int"))).check().diagnostics
    assert [(it.line, it.severity, it.fix) for it in found] == [(3, "error", "safe"), (4, "error", "unsafe")]


def test_a_branch_that_the_run_did_not_take_keeps_its_findings(tmp_path):
    code = """
        import tensorflow as tf
        x = eval("")
        if not isinstance(x, int):
            tf.abs(tf.keras.Input((2,)))
    """
    assert [it.line for it in run_with(tmp_path, code, (3, "x", Sort("int"))).check().diagnostics] == [4]
