"""One run of `verify` judges all the models, since importing TensorFlow twice takes longer than any of them."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tfmigrate.fixes.bundle import bundle

MODELS = Path(__file__).parent / "models"


def builders_in(module):
    return re.findall(r"^def (\w+)", (MODELS / "before" / f"{module}.py").read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def verdicts(tfmigrate, keras2_python, tmp_path_factory):
    folder = shutil.copytree(MODELS, tmp_path_factory.mktemp("verify") / "models")
    (folder / "after" / "op_layers.py").write_text(bundle(["as_layer", "sliceable"]))
    builders = [f"{module}:{name}" for module in ("faithful", "faulty", "unprovable") for name in builders_in(module)]
    builders += ["faithful:missing_function", "nowhere:missing_module"]
    sides = "--before", "before", "--after", "after", "--before-python", keras2_python
    done = tfmigrate("verify", *sides, "--output-format", "json", *builders, cwd=folder)
    assert done.returncode == 2, done.stderr
    return {verdict["builder"].partition(":")[2]: verdict for verdict in json.loads(done.stdout)}


def checks_with(status, verdict):
    return {check["name"]: check for check in verdict["checks"] if check["status"] == status}


def assert_is_marked(place, module, marker):
    side = "before" if module == "unprovable" else place["side"]
    lines = (MODELS / side / f"{module}.py").read_text().splitlines()
    assert place["path"] == f"{module}.py"
    assert lines[place["line"] - 1].strip() == place["source"]
    assert place["source"].endswith(f"# {marker}")


@pytest.mark.parametrize("builder", builders_in("faithful"))
def test_accepts_a_faithful_migration(verdicts, builder):
    verdict = verdicts[builder]
    assert (verdict["status"], verdict["notes"]) == ("same", []), verdict
    compared = {"outputs", "dtypes", "trainable weights", "gradients", "training", "predict", "reload"}
    assert compared - checks_with("same", verdict).keys() == ({"reload"} if builder == "with_lambda" else set())


def test_a_reload_that_never_worked_is_told_but_not_blamed(verdicts):
    assert "fails on Keras 2 too" in checks_with("skipped", verdicts["with_lambda"])["reload"]["detail"]


@pytest.mark.parametrize(
    ("builder", "check", "side", "words"),
    [
        ("equality", "outputs", "after", "no longer adds tf.__operators__.eq"),
        ("untracked_variable", "trainable weights", "after", "is a tf.Variable"),
        ("wrong_axis", "outputs", "after", "first to diverge: tf.concat"),
        ("hard_sigmoid", "outputs", "after", "(Dense) in inner (Sequential)"),
        ("inside_subclass", "outputs", "after", "(Block), in its call()"),
        ("stopped_gradient", "gradients", "after", "gets no gradient any more"),
        ("dropout_rate", "training", "after", "(Dropout)"),
        ("fixed_table", "fixed weights", "after", "holds other values"),
        ("output_dtype", "dtypes", "after", "argmax"),
        ("hidden_by_threshold", "inner layers", "after", "unseen in the outputs"),
        ("no_longer_predicts", "predict", "after", "in call"),
        ("constructor_without_kwargs", "reload", "after", "unexpected keyword argument"),
        ("lost_layer", "trainable weights", "before", "no counterpart in the new model"),
    ],
)
def test_rejects_a_fault_and_names_its_line_first(verdicts, builder, check, side, words):
    assert verdicts[builder]["status"] == "different"
    place = checks_with("different", verdicts[builder])[check]["places"][0]
    assert place["side"] == side
    assert words in place["note"]
    assert_is_marked(place, "faulty", builder)


def test_an_untracked_variable_does_not_upset_the_pairing_of_other_weights(verdicts):
    assert checks_with("different", verdicts["untracked_variable"]).keys() == {"trainable weights", "reload"}


@pytest.mark.parametrize(
    ("builder", "check"),
    [("no_longer_reloads", "reload"), ("lost_regularizer", "losses"), ("scaled_gradient", "gradients")],
)
def test_rejects_a_fault_that_only_one_check_sees(verdicts, builder, check):
    assert checks_with("different", verdicts[builder]).keys() == {check}


@pytest.mark.parametrize(
    ("builder", "words"),
    [("always_nan", "NaN"), ("always_zero", "constant"), ("ignores_inputs", "constant"), ("empty", "no values")],
)
def test_agreement_that_proves_nothing_is_no_pass(verdicts, builder, words):
    assert verdicts[builder]["status"] == "inconclusive"
    assert words in verdicts[builder]["notes"][0]


@pytest.mark.parametrize(
    ("builder", "side", "words"),
    [
        ("not_migrated", "after", "A KerasTensor cannot be used"),
        ("not_a_model", "before", "Dense, not a Keras 2 model"),
        ("takes_arguments", "before", "takes no arguments"),
        ("without_inputs", "before", "return `model, inputs`"),
        ("dies", "before", "status 7 while running unprovable:dies\nlast words"),
        ("missing_function", "before", "has no 'missing_function'"),
        ("missing_module", "before", "no module nowhere"),
    ],
)
def test_names_the_side_and_the_cause_where_it_cannot_run(verdicts, builder, side, words):
    verdict = verdicts[builder]
    assert (verdict["status"], verdict["error"]["side"]) == ("error", side)
    assert words in verdict["error"]["cause"]


def test_an_error_names_its_line(verdicts):
    assert_is_marked(verdicts["not_migrated"]["error"]["places"][-1], "unprovable", "not_migrated")


def test_goes_on_after_a_crash(verdicts):
    assert verdicts["sound"]["status"] == "same"
