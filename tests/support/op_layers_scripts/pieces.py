"""The support code other than the wrapper layer, with the values that Keras 2 and TensorFlow Addons give."""

import glob

import numpy as np
import op_layers
import tensorflow as tf
from numpy.testing import assert_allclose

keras = tf.keras
X = np.array([[-3.0, -0.25, 0.0, 1.0]], "float32")


def check_activations_compute_and_reload():
    expected = {
        "keras2_hard_sigmoid": np.clip(0.2 * X + 0.5, 0, 1),
        "approximate_gelu": 0.5 * X * (1 + np.tanh(np.sqrt(2 / np.pi) * (X + 0.044715 * X**3))),
        "hardshrink": [[-3, 0, 0, 1]],
        "lisht": X * np.tanh(X),
        "snake": X + np.sin(X) ** 2,
        "softshrink": [[-2.5, 0, 0, 0.5]],
        "tanhshrink": X - np.tanh(X),
    }
    for name, values in expected.items():
        keras.Sequential([keras.Input((4,)), keras.layers.Activation(getattr(op_layers, name))]).save("model.keras")
        assert_allclose(keras.models.load_model("model.keras")(X), values, atol=1e-6, err_msg=name)


def check_backend_functions():
    inputs = keras.Input((4,))
    [result] = op_layers.backend_function([inputs], [keras.layers.ReLU()(inputs)])([X])
    assert result.tolist() == [[0, 0, 0, 1]]
    assert [op_layers.in_train_phase(lambda: 1, 2, training) for training in (True, False, None)] == [1, 2, 2]


def check_periodic_checkpoint():
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    model.fit(X, X[:, :1], epochs=5, verbose=0, callbacks=[op_layers.PeriodicCheckpoint("{epoch}.keras", period=2)])
    assert sorted(glob.glob("?.keras")) == ["2.keras", "4.keras"]


def check_pipeline_steps():
    sparse = tf.SparseTensor([[0, 1, 0], [1, 0, 0], [1, 0, 1]], [5, 0, 7], [2, 2, 2])
    assert op_layers.ragged_from_sparse(sparse).to_list() == [[[], [5]], [[0, 7], []]]
    mapped = op_layers.map_within_batches(tf.data.Dataset.range(3).batch(2), lambda n: tf.fill([2], n))
    assert [batch.numpy().tolist() for batch in mapped] == [[[0, 0], [1, 1]], [[2, 2]]]


def check_shapes_of_layers():
    inputs, join = keras.Input((4,)), keras.layers.Concatenate()
    model = keras.Model(inputs, join([inputs, inputs]))
    assert [op_layers.output_shape_of(it) for it in (*model.layers, model)] == [[(None, 4)], (None, 8), (None, 8)]
    assert op_layers.input_shape_of(join) == [(None, 4), (None, 4)]


def check_states_masks_and_weights():
    model = keras.Sequential([keras.Input((1, 4), batch_size=1), keras.layers.SimpleRNN(2, stateful=True)])
    first = model(X[None])
    op_layers.reset_states(model)
    assert_allclose(model(X[None]), first)

    spread = op_layers.keeping_mask(keras.layers.TimeDistributed(keras.layers.Activation("linear")))
    pooled = keras.Sequential([keras.Input((2, 1)), keras.layers.Masking(), spread, keras.layers.GlobalAvgPool1D()])
    assert_allclose(pooled(np.array([[[4.0], [0.0]]])), [[4]])

    layer = keras.layers.Layer()
    op_layers.add_weight_from(layer, lambda: [1.0, 2.0], name="start")
    assert [weight.numpy().tolist() for weight in layer.trainable_weights] == [[1, 2]]
