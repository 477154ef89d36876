"""Save and restore under the paths, and at the times, that Keras 2 allowed."""

import glob
import os
import re
from typing import Any

import tensorflow as tf

from .op_layers import _KERAS_3


def weights_file(path: Any) -> Any:
    """Where to save the weights that Keras 2 saved at this path."""
    return _in_folder(_as_weights(os.fspath(path))) if _KERAS_3 else path


def model_file(path: Any) -> Any:
    """Where to save the model that Keras 2 saved at this path."""
    return _in_folder(_as_model(os.fspath(path))) if _KERAS_3 else path


def saved_file(path: Any) -> Any:
    """The newest file that was saved for this path, or else the path itself."""
    if path is None or (not _KERAS_3 and any(os.path.exists(f"{path}{it}") for it in ("", ".index"))):
        return path
    stem = os.fspath(path).removesuffix(".index")
    return max(filter(os.path.isfile, (_as_weights(stem), _as_model(stem))), key=os.path.getmtime, default=path)


def latest_checkpoint(checkpoint_dir: Any) -> Any:
    """Like tf.train.latest_checkpoint, but it finds the files of save_weights too."""
    files = glob.glob(os.path.join(glob.escape(os.fspath(checkpoint_dir)), "*.weights.h5"))
    return max(files, key=os.path.getmtime) if files else tf.train.latest_checkpoint(checkpoint_dir)


def _as_weights(path: str) -> str:
    return re.sub(r"(\.weights)?\.(h5|hdf5|keras)$", "", path.rstrip("/")) + ".weights.h5"


def _as_model(path: str) -> str:
    return re.sub(r"\.(hdf5|h5|keras)$", "", path.rstrip("/")) + (".h5" if _is_h5(path) else ".keras")


def _is_h5(path: Any) -> bool:
    return str(path).endswith((".h5", ".hdf5"))


def _in_folder(path: str) -> str:
    folder = os.path.dirname(path)
    if folder and "{" not in folder:
        tf.io.gfile.makedirs(folder)
    return path


def load_model(filepath: Any, *args: Any, **options: Any) -> Any:
    """Like keras.models.load_model, but a model from an .h5 file can be trained further."""
    model = tf.keras.models.load_model(filepath, *args, **options)
    if _KERAS_3 and _is_h5(filepath) and getattr(model, "optimizer", None):
        import h5py

        optimizer = type(model.optimizer).from_config(model.optimizer.get_config())
        with h5py.File(filepath) as file:
            group = file.get("optimizer_weights")
            stored = [group[name][()] for name in group.attrs["weight_names"]] if group else []
        if len(stored) > 2:
            optimizer.build(model.trainable_variables)
        rate = optimizer._learning_rate
        # Keras 2 kept the rate only in the config.
        variables = [it for it in optimizer.variables if it is not rate or len(stored) == len(optimizer.variables)]
        for index, value in enumerate(stored if len(stored) == len(variables) else stored[:1]):
            variables[index].assign(value)
        model.optimizer = optimizer
    return model


def load_weights(model: Any, filepath: Any, *args: Any, keeping: str = "", **options: Any) -> Any:
    """Load once the model has its variables; with the optimizer's state, unless `keeping` the "optimizer" or "rate"."""
    path = os.fspath(saved_file(filepath))
    if not _KERAS_3 and (model.built or not path.endswith(".weights.h5")):
        return model.load_weights(path, *args, **options) or _LoadStatus()
    if not options.get("by_name", True):
        del options["by_name"]

    def load() -> None:
        optimizer = getattr(model, "optimizer", None)
        # Keras 2 kept no optimizer in an .h5 file of weights, and no rate in a .weights.h5 file.
        is_plain_h5 = _is_h5(filepath) and not str(filepath).endswith(".weights.h5")
        kept = "optimizer" if is_plain_h5 else keeping
        if _KERAS_3 and optimizer and not optimizer.built and kept != "optimizer":
            optimizer.build(model.trainable_variables)
        variables = optimizer.variables if _KERAS_3 and optimizer and kept else ()
        values = [(it, it.numpy()) for it in variables if kept == "optimizer" or it.name == "learning_rate"]
        model.load_weights(path, *args, **options)
        for variable, value in values:
            variable.assign(value)

    if model.built:
        load()
    else:
        os.stat(path)
        _once_built(model, load)
    return _LoadStatus()


class _LoadStatus:
    """Keras 3 raises an error where a weight is missing, so that nothing is left to assert."""

    def expect_partial(self) -> Any:
        return self

    assert_consumed = assert_existing_objects_matched = assert_nontrivial_match = expect_partial


class DeferredCheckpoint(tf.train.Checkpoint):
    """Also restores the variables that its layers and optimizers create later."""

    def read(self, save_path: Any, options: Any = None) -> Any:
        entries = tf.train.TrackableView.children(self) if _KERAS_3 and save_path else {}
        waiting = [(name, part) for name, entry in entries.items() for part in _unbuilt_parts(entry, set())]
        for name, part in waiting:
            _restore_later(part, tf.train.Checkpoint(**{name: entries[name]}), save_path)
        status = super().read(save_path, options)
        return status.expect_partial() if waiting else status


def _unbuilt_parts(entry: Any, seen: Any) -> Any:
    if id(entry) in seen:
        return []
    seen.add(id(entry))
    if isinstance(entry, (tf.keras.layers.Layer, tf.keras.optimizers.Optimizer)) and not entry.built:
        return [entry]
    return [part for it in tf.train.TrackableView.children(entry).values() for part in _unbuilt_parts(it, seen)]


def _restore_later(part: Any, checkpoint: Any, path: Any) -> None:
    def restore() -> None:
        # What the program has set or trained since the first restore stays.
        is_optimizer = isinstance(part, tf.keras.optimizers.Optimizer)
        kept = [(it, it.numpy()) for it in (*earlier, *part._trainable_variables)] if is_optimizer else []
        checkpoint.read(path).expect_partial()
        for variable, value in kept:
            variable.assign(value)

    earlier = part.variables
    _once_built(part, restore)


def _once_built(part: Any, action: Any) -> None:
    """Act when a layer or optimizer has made its variables, and before it uses them."""
    is_layer = isinstance(part, tf.keras.layers.Layer)
    name = "_maybe_build" if is_layer else "build"
    build = getattr(part, name)

    def build_and_act(given: Any) -> None:
        vars(part)[name] = build
        if not _KERAS_3:
            with tf.init_scope():
                part.build(tf.nest.map_structure(lambda it: it.shape, given))
        elif is_layer:
            for layer in part._flatten_layers():
                layer._maybe_initialize_trackable()
                layer._deferred_dependencies.clear()  # TensorFlow's own attempt fails on a variable without a value
            inputs = tf.nest.map_structure(_as_symbolic, given.user_arguments_dict)
            with tf.init_scope():
                part.compute_output_spec(**inputs)
        with tf.init_scope():
            build(given)
            action()

    vars(part)[name] = build_and_act


def _as_symbolic(value: Any) -> Any:
    return tf.keras.KerasTensor(value.shape, value.dtype) if tf.is_tensor(value) else value
