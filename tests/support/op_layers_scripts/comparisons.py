"""Compares the models of cases.py with eager TensorFlow, with their reloaded copies and with Keras 2."""

import pickle
import re
from pathlib import Path

import numpy as np
import tensorflow as tf
from cases import CASES, KERAS_3_CASES, K, eager_inputs, keras_inputs, shape
from op_layers import as_layer

keras = tf.keras
ALL_CASES = CASES | KERAS_3_CASES


def assert_same(name, got, want):
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), f"{name}: {got!r} is not {want!r}"
    if want.dtype.kind in "fc":
        np.testing.assert_allclose(got, want, rtol=100 * np.finfo(want.dtype).eps, atol=0, err_msg=name)
    else:
        np.testing.assert_array_equal(got, want, err_msg=name)


def results(cases, tensors):
    return {
        f"{name}.{index}": result
        for name, case in cases.items()
        for index, result in enumerate(tf.nest.flatten(case(tensors)))
    }


def model_of(cases):
    inputs = keras_inputs()
    return keras.Model(vars(inputs), results(cases, inputs))


def assert_computes_all_cases(model):
    got = model(vars(eager_inputs()))
    for name, want in results(ALL_CASES, eager_inputs()).items():
        assert_same(name, got[name], want)


def compare_with_eager():
    model = model_of(ALL_CASES)
    assert_computes_all_cases(model)
    specs = {name: tf.TensorSpec(x.shape, x.dtype) for name, x in model.input.items()}
    assert_computes_all_cases(tf.function(model, input_signature=[specs], autograph=False))

    tensors = eager_inputs()
    sources = [tensors.x, tensors.image, tensors.steps, tensors.double]
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(sources)
        got, want = model(vars(tensors)), results(ALL_CASES, tensors)
    for name, declared in model.output.items():
        assert declared.dtype == want[name].dtype.name, name
        assert want[name].shape.is_compatible_with(declared.shape) or name == "unknown_rank.0", name
        if want[name].dtype.is_floating and name != "floordiv.0":
            for pair in zip(tape.gradient(got[name], sources), tape.gradient(want[name], sources), strict=True):
                assert_same(name, *(None if part is None else tf.convert_to_tensor(part) for part in pair))


def compare_under_xla():
    inputs = keras_inputs()
    numeric = {name: x for name, x in vars(inputs).items() if name != "text"}
    outputs = {
        name: y
        for name, y in results(ALL_CASES, inputs).items()
        if all(layer.supports_jit for layer in keras.Model([*vars(inputs).values()], y).layers)
    }
    assert len(outputs) > 50
    data = {name: vars(eager_inputs())[name] for name in numeric}
    model = keras.Model(numeric, outputs)
    got, want = tf.function(model, jit_compile=True, autograph=False)(data), model(data)
    for name in outputs:
        np.testing.assert_allclose(got[name], want[name], rtol=1e-5, atol=1e-5, err_msg=name)


def save_all_ops():
    model = model_of(ALL_CASES)
    model.save("all.keras")
    model.save("all.h5")
    Path("layers.pickle").write_bytes(pickle.dumps(described_outputs(model)))
    clone = keras.models.clone_model(model)
    assert described_outputs(clone) == described_outputs(model)
    assert_computes_all_cases(clone)


def described_outputs(model):
    return {name: (y._keras_history[0].name, y.shape, y.dtype) for name, y in model.output.items()}


def compare_reloaded():
    for path in ("all.keras", "all.h5"):
        model = keras.models.load_model(path)
        assert described_outputs(model) == pickle.loads(Path("layers.pickle").read_bytes())
        assert_computes_all_cases(model)


NOISE = {
    "normal": lambda t: as_layer(tf.random.normal)(shape(t.x)),
    "op_seed": lambda t: as_layer(tf.random.uniform)(shape(t.x), seed=5),
    "dropout": lambda t: as_layer(tf.nn.dropout)(t.image, 0.5),
    "backend_normal": lambda t: as_layer(K.random_normal)(shape(t.x)),
    "backend_truncated": lambda t: as_layer(K.truncated_normal)(shape=shape(t.x), seed=None),
    "backend_dropout": lambda t: as_layer(K.dropout)(t.image, 0.5),
}


def noise(case):
    """Two eager calls and two graph calls, in inference."""
    keras.utils.set_random_seed(7)
    model = model_of({"noise": case, "every_input": lambda t: list(vars(t).values())})
    graph = tf.function(model, autograph=False)
    draws = [call(vars(eager_inputs()))["noise.0"].numpy() for call in (model, model, graph, graph)]
    assert not np.array_equal(draws[0], draws[1]) and not np.array_equal(draws[2], draws[3])
    return np.array(draws)


def observe():
    model = model_of(CASES)
    values = {name: y.numpy() for name, y in model(vars(eager_inputs())).items()}
    values |= {f"noise.{name}": noise(case) for name, case in NOISE.items()}
    outputs = {
        name: (re.sub(r"_\d+$", "", y._keras_history[0].name), tf.TensorShape(y.shape))
        for name, y in model.output.items()
    }
    return values, outputs


def record():
    values, outputs = observe()
    # The two interpreters may have NumPy versions whose pickles differ.
    plain_values = {name: (np.asarray(value).tolist(), np.asarray(value).dtype.str) for name, value in values.items()}
    plain_outputs = {name: (layer, s.as_list() if s else None) for name, (layer, s) in outputs.items()}
    Path("record.pickle").write_bytes(pickle.dumps((plain_values, plain_outputs)))


def compare_with_record():
    recorded_values, recorded_outputs = pickle.loads(Path("record.pickle").read_bytes())
    values, outputs = observe()
    for name, value in values.items():
        assert_same(name, value, np.array(*recorded_values[name]))
    differences = {
        name: (outputs[name], layer, sizes)
        for name, (layer, sizes) in recorded_outputs.items()
        if name in outputs
        if outputs[name][0] != layer or not outputs[name][1].is_subtype_of(tf.TensorShape(sizes))
    }
    assert not differences, differences
