"""A model file can name tensor computations and constants, and nothing else."""

import json
import zipfile
from pathlib import Path

import expect
import keras
import numpy as np
import tensorflow as tf
from op_layers import OpLayer, as_layer
from tensorflow.python.framework import op_def_registry

REFUSED = """
    tf.io.write_file tf.io.read_file tf.io.matching_files tf.io.gfile.remove tf.io.decode_proto tf.print tf.Assert
    tf.py_function tf.numpy_function tf.compat.v1.py_func tf.function tf.map_fn tf.load_library tf.load_op_library
    tf.saved_model.load tf.train.load_checkpoint tf.summary.write tf.data.TextLineDataset tf.Variable tf.random.set_seed
    tf.random.fixed_unigram_candidate_sampler tf.experimental.numpy.experimental_enable_numpy_behavior
    tf.raw_ops.WriteFile tf.raw_ops.ReadFile tf.raw_ops.ImmutableConst tf.raw_ops.PyFunc tf.raw_ops.EagerPyFunc
    tf.raw_ops.PrintV2 tf.raw_ops.SaveV2 tf.raw_ops.RestoreV2 tf.raw_ops.Abort tf.raw_ops.DebugIdentityV3
    tf.raw_ops.TFRecordDataset tf.raw_ops.CreateSummaryFileWriter tf.raw_ops.InitializeTableFromTextFileV2
    tf.raw_ops.InplaceUpdate tf.raw_ops.PartitionedCall tf.linalg.LinearOperatorDiag
    tf.abs.__globals__ tf.abs.__call__ tf.math tf.keras.utils.get_file tf.RaggedTensor.numpy tf.RaggedTensor.from_x
    keras.backend.set_floatx keras.backend.clear_session keras.backend.set_value keras.backend.eval keras.backend.tf
    keras.activations.get keras.activations.deserialize keras.config.enable_unsafe_deserialization
    operator.attrgetter operator.methodcaller operator.call operator.setitem builtins.print print os.getcwd
"""


def config_of(op, *args):
    return {"name": "n", "trainable": True, "dtype": "float32", "format": 1, "op": op, "args": list(args), "kwargs": {}}


def check_other_names_are_refused():
    for name in [*REFUSED.split(), "", None, 1, ["tf.abs"], {"value": "tf.abs"}]:
        with expect.raises("is not a known tensor computation"):
            OpLayer.from_config(config_of(name))


def check_an_edited_file_is_refused_before_it_acts():
    x = keras.Input((), dtype="string")
    keras.Model(x, as_layer(tf.identity)(x)).save("honest.keras")
    with zipfile.ZipFile("honest.keras") as honest, zipfile.ZipFile("edited.keras", "w") as edited:
        config = json.loads(honest.read("config.json"))
        config["config"]["layers"][1]["config"].update(op="tf.io.write_file", args=["written.txt", "text"])
        for name in honest.namelist():
            edited.writestr(name, json.dumps(config) if name == "config.json" else honest.read(name))
    with expect.raises("'tf.io.write_file' is not a known tensor computation"):
        keras.models.load_model("edited.keras")(tf.constant(["a"]))
    assert not Path("written.txt").exists()


def check_arguments_hold_no_objects():
    function = keras.saving.serialize_keras_object(keras.activations.relu)
    for argument in (function, [function], {"tuple": [function]}, {"eval": ["1"]}, print):
        with expect.raises("is not a constant"):
            OpLayer.from_config(config_of("tf.identity", argument))
    with expect.raises("OBJECT"):  # Bytes must never be read as pointers.
        OpLayer.from_config(config_of("tf.identity", {"array": ["O", [1], {"bytes": ["AAAAAAAAAAA="]}]}))


def loads(name):
    try:
        OpLayer.from_config(config_of(name))
    except ValueError:
        return False
    return True


def check_no_accepted_raw_op_reaches_outside_its_tensors():
    accepted = [op_def_registry.get(name) for name in dir(tf.raw_ops) if loads(f"tf.raw_ops.{name}")]
    assert len(accepted) > 500
    # TensorFlow marks these as stateful only to keep the optimiser from folding them.
    unfoldable = {"CheckNumerics", "CheckNumericsV2", "DeepCopy", "GuaranteeConst"}
    for op in accepted:
        random = any(word in op.name for word in ("Random", "Normal", "Multinomial", "SampleDistorted"))
        assert not op.is_stateful or random or op.name in unfoldable, op.name
        assert not any(tensor.is_ref or tensor.type == tf.resource for tensor in op.input_arg), op.name
        assert not any("func" in attribute.type for attribute in op.attr), op.name
        words = {word for argument in [*op.input_arg, *op.attr] for word in argument.name.split("_")}
        assert not words & {"file", "filename", "path", "prefix", "dir", "urls", "region", "container"}, op.name


def check_what_could_not_be_loaded_is_not_saved():
    Path("note.txt").write_text("text")
    name, x = keras.Input(batch_shape=(), dtype="string"), keras.Input((2,))
    ones = np.ones((1, 2), "float32")
    for model, data, want in [
        (keras.Model(name, as_layer(tf.io.read_file)(name)), tf.constant("note.txt"), b"text"),
        (keras.Model(x, as_layer(tf.map_fn)(tf.negative, x)), ones, -ones),
        (keras.Model(x, as_layer(tf.grad_pass_through(tf.round))(x)), ones, ones),
    ]:
        np.testing.assert_array_equal(model(data).numpy(), want)
        for path in ("model.keras", "model.h5"):
            with expect.raises("Cannot save or clone an op layer"):
                model.save(path)
