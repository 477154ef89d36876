"""The tables of Keras's names and arguments, against the installed libraries."""

import re

import pytest

from tfmigrate.analysis.domain import symbols
from tfmigrate.analysis.domain.naming import symbol
from tfmigrate.knowledge import tables

ROOTS = (symbols.KERAS, symbols.TF_KERAS)
PRELUDE = """
import importlib, inspect, operator, types
import numpy as np
import tensorflow as tf
from tensorflow import keras

def find(path):
    found = importlib.import_module(path.partition(".")[0])
    for name in path.split(".")[1:]:
        try:
            found = getattr(found, name)
        except AttributeError:
            found = importlib.import_module(f"{found.__name__}.{name}")
    return found

def expect_none(wrong):
    assert not wrong, sorted(wrong)

def fails(action, *arguments):
    try:
        action(*arguments)
    except (AttributeError, ImportError, TypeError, ValueError):
        return True
    return False
"""


@pytest.fixture
def script(tmp_path):
    def write(body, **data):
        path = tmp_path / "check.py"
        path.write_text(PRELUDE + "".join(f"{name} = {value!r}\n" for name, value in data.items()) + body)
        return path

    return write


def listed(section):
    entries = getattr(tables.keras_public(), section).items()
    return [f"{namespace}.{name}".lstrip(".") for namespace, words in entries for name in words]


def old_paths():
    removed = [f"{root}.{name}" for root in ROOTS for name in tables.keras_public().changes.removed]
    one_sided = [f"keras.{name}" for name in listed("tf_only")]
    one_sided += [f"tensorflow.keras.{name}" for name in listed("keras_only")]
    return sorted({*removed, *one_sided, *tables.keras_public().changes.moved})


def successors():
    """Every replacement that a fix can write, by the path that it replaces."""
    by_hand = tables.keras_successors()
    private = (*tables.keras_private().names.exported, *by_hand.modules, *by_hand.equivalents)
    paths = [*old_paths(), *(f"{root}.{name}" for root in ROOTS for name in private)]
    paths += [f"keras.src.{name}" for name in tables.keras_private().names.lost]
    return {path: loss.successor for path in paths if (loss := symbols.loss_of(path)) and loss.successor}


def test_listed_names_exist_and_lost_ones_do_not(script, keras3):
    present = [f"keras.{name}" for name in (*listed("both"), *listed("keras_only"))]
    present += [f"tensorflow.keras.{name}" for name in (*listed("both"), *listed("tf_only"))]
    check = """
roots = types.SimpleNamespace(keras=importlib.import_module("keras"), tensorflow=tf)
expect_none([path for path in present if fails(find, path)])
expect_none([path for path in lost if not fails(operator.attrgetter(path), roots)])
"""
    assert keras3.run(script(check, present=present, lost=old_paths())) == ""
    assert [path for path in present if symbols.loss_of(path)] == []
    assert [path for path in old_paths() if not symbols.loss_of(path)] == []


def test_every_replacement_exists_on_keras_3(script, keras3):
    helpers = [symbols.bundled_helper(name) for name in tables.keras_private().names.bundled]
    addons = [f"keras.{entry.path}" for entry in tables.addons().equivalents.values()]
    paths = sorted({*successors().values(), *filter(None, helpers), *addons})
    assert keras3.run(script("expect_none([path for path in paths if fails(find, path)])", paths=paths)) == ""


def test_every_replacement_is_the_same_object_on_keras_2(script, keras2):
    others = tuple(name.rpartition(".")[2] for name in tables.keras_successors().equivalents)
    pairs = {old: new for old, new in successors().items() if not old.endswith(others) and ".legacy." not in old}
    check = """
known = {old: new for old, new in pairs.items() if not fails(find, old) and not inspect.ismodule(find(old))}
assert len(known) > 300
expect_none({old: new for old, new in known.items() if fails(find, new)})
public = {old: new for old, new in known.items() if ".src." not in old}
different = {old for old, new in public.items() if find(old) is not find(new)}
expect_none({old for old in different if not issubclass(find(old), find(public[old]))})
"""
    assert keras2.run(script(check, pairs=pairs)) == ""


def test_removed_keywords_are_rejected(script, keras3):
    calls = []
    for entry in tables.keras_arguments().removed:
        for keyword in entry.keywords:
            calls.append((keyword, entry.example.format(f"{keyword}=1")))
    check = """
x = np.ones((1, 1))
model = keras.Sequential([keras.layers.Dense(1)])
model.compile("sgd", "mse")

def is_rejected(keyword, call):
    try:
        eval(call)
    except (TypeError, ValueError) as error:
        return keyword in str(error)

expect_none([call for keyword, call in calls if not is_rejected(keyword, call)])
"""
    assert keras3.run(script(check, calls=calls)) == ""


def test_removed_attributes_are_gone_and_their_successors_exist(script, keras3):
    check = """
x = keras.Input((1,))
objects = {"layer": keras.layers.Dense(1), "model": keras.Model(x, x * 2), "optimizer": keras.optimizers.SGD()}
for role, entries in attributes.items():
    for name, successor in entries.items():
        assert not hasattr(objects[role], name), name
        assert " " in successor or hasattr(objects[role], successor), successor
"""
    assert keras3.run(script(check, attributes=tables.keras_arguments().attributes)) == ""


def test_weights_are_listed_in_the_order_of_keras(script, keras3):
    layers = {"Dense": (1,), "Conv1D": (1, 1), "DepthwiseConv1D": (1,), "SeparableConv1D": (1, 1), "GRU": (1,)}
    layers |= {"BatchNormalization": (), "LayerNormalization": (), "PReLU": ()}
    orders = {
        layer: order.split()
        for pattern, order in tables.keras_arguments().weights.items()
        for layer in layers
        if re.fullmatch(pattern, layer)
    }
    check = """
for name, arguments in layers.items():
    marked = {f"{it}_initializer": keras.initializers.Constant(index) for index, it in enumerate(orders[name])}
    layer = getattr(keras.layers, name)(*arguments, **marked)
    layer.build((1, 1, 1))
    assert [array.flat[0] for array in layer.get_weights()] == list(range(len(marked))), name
"""
    assert keras3.run(script(check, layers=layers, orders=orders)) == ""


@pytest.mark.parametrize(
    ("path", "successor"),
    [
        ("keras.engine.topology.Layer", "keras.layers.Layer"),
        ("keras.layers.merge.concatenate", "keras.layers.concatenate"),
        ("keras.optimizer_v2.adam.Adam", "keras.optimizers.Adam"),
        ("keras.src.backend.sum", "tensorflow.keras.backend.sum"),
        ("keras.losses.Reduction.SUM", "tensorflow.keras.losses.Reduction.SUM"),
        ("tensorflow.losses.mean_squared_error", "tensorflow.keras.losses.mse"),
        ("tensorflow.python.keras.engine.training.Model", "tensorflow.keras.Model"),
        ("keras.applications.regnet.preprocess_input", None),
        ("keras.utils.layer_utils.count_params", None),
    ],
)
def test_successor_of_an_old_path(path, successor):
    assert symbols.loss_of(path).successor == successor


@pytest.mark.parametrize(
    "path",
    [
        "keras.layers.NewerThanTheTables",
        "keras.ops.sum",
        "keras.src.layers.Dense",
        "keras.Model.fit",
        "keras_cv.layers",
    ],
)
def test_working_and_unknown_paths_are_not_missing(path):
    assert not symbols.is_missing(path)


def test_some_paths_fail_only_in_an_import_or_only_outside_one():
    assert symbols.loss_of("tensorflow.keras.saving.load_model")
    assert not symbols.is_missing("tensorflow.keras.saving.load_model")
    assert symbols.is_missing("tensorflow.compat.v1.keras.layers")
    assert symbols.loss_of("tensorflow.compat.v1.keras.layers") is None


def test_star_imports_and_hasattr():
    assert symbols.exports("keras.layers", "concatenate") and symbols.exports("keras.layers.core", "Dense")
    assert not symbols.exports("keras.layers", "Model") and not symbols.exports("np", "sum")
    assert symbols.has_attribute(symbol("keras.backend"), "sum") is False
    assert symbols.has_attribute(symbol("tensorflow.keras.backend"), "sum") is True
    assert symbols.has_attribute(symbol("keras.layers"), "NewerThanTheTables") is None
    assert symbols.has_attribute(symbol("tf_keras"), "ops") is False


def test_members_exist_on_every_release(script, each_keras3):
    body = """
made = dict(layer=keras.layers.Dense(1), model=keras.Sequential())
made.update(optimizer=keras.optimizers.SGD(), metric=keras.metrics.Sum())
expect_none({f"{role}.{name}" for role, names in MEMBERS.items() for name in names if not hasattr(made[role], name)})
"""
    members = {role: sorted(names) for role, names in tables.keras_arguments().members.items()}
    assert each_keras3.run(script(body, MEMBERS=members)) == ""
