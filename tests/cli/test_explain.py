import pytest

from harness.command import BROKEN, at_terminal, tfmigrate, write
from tfmigrate.lint.errors import causes_of, suspects_for
from tfmigrate.lint.registry import all_rules


def test_without_a_code_it_lists_every_rule(tmp_path):
    lines = tfmigrate(tmp_path, "explain").text.splitlines()
    assert [line.split()[:2] for line in lines] == [[rule.code, rule.name] for rule in all_rules().values()]


def test_a_code_or_a_name_gives_the_documentation(tmp_path):
    expected = f"# TFM101 keras-tensor-op\n\n{all_rules()['TFM101'].documentation}\n"
    assert tfmigrate(tmp_path, "explain", "tfm101").text == expected
    assert tfmigrate(tmp_path, "explain", "keras-tensor-op").text == expected


def test_a_terminal_gets_the_markdown_drawn(tmp_path):
    shown = at_terminal(tmp_path, "explain", "TFM101")
    assert ("keras-tensor-op" in shown, "```" in shown) == (True, False)


def test_a_real_traceback_leads_to_its_rule(tmp_path, keras3):
    traceback = keras3.run(write(tmp_path, {"a.py": BROKEN}) / "a.py")
    rewrapped = traceback.replace(" ", "\n   ").encode()
    for outcome in (tfmigrate(tmp_path, "explain", traceback), tfmigrate(tmp_path, "explain", "-", stdin=rewrapped)):
        assert outcome.status == 0
        assert outcome.text.startswith("This error points to TFM101 (keras-tensor-op)")


def test_an_error_with_other_causes_too_is_not_blamed_on_a_rule(tmp_path):
    error = "TypeError: Input 'y' of 'Mul' Op has type float32 that does not match type float64 of argument 'x'."
    assert tfmigrate(tmp_path, "explain", error).text.startswith("This error has several causes.")


@pytest.mark.parametrize(
    "error",
    [
        "AttributeError: module 'keras.layers' has no attribute 'Dence'",
        "AttributeError: module 'numpy' has no attribute 'arrray'",
        "ModuleNotFoundError: No module named 'keras'",
        "TypeError: read_csv() got an unexpected keyword argument 'workers'",
        "ValueError: Unrecognized keyword arguments passed to Dense: {'activaton': 'relu'}",
        "ValueError: Invalid dtype: object",
    ],
)
def test_a_users_own_mistake_is_blamed_on_no_rule(error):
    assert causes_of(error) == suspects_for(error) == []


def test_what_is_unknown_is_said_to_be(tmp_path):
    rule = tfmigrate(tmp_path, "explain", "keras-tensor")
    assert (rule.status, "did you mean `keras-tensor-op`?" in rule.errors) == (2, True)
    message = tfmigrate(tmp_path, "explain", "ZeroDivisionError: division by zero")
    assert (message.status, message.text.startswith("No rule knows this error message.")) == (1, True)
