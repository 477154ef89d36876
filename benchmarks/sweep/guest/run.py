"""Runs probes, in the interpreter of either Keras version."""

import gc
import importlib.metadata
import re
import runpy
import sys

from recording import RECORDS
from serving import serve
from tensorflow import keras

# Keras 2 registers its own optimizers there.
REGISTERED = dict(keras.utils.get_custom_objects())


def reset():
    keras.backend.set_floatx("float32")
    keras.backend.set_epsilon(1e-7)
    keras.backend.set_image_data_format("channels_last")
    keras.mixed_precision.set_global_policy("float32")
    keras.backend.clear_session()
    keras.utils.get_custom_objects().clear()
    keras.utils.get_custom_objects().update(REGISTERED)
    keras.utils.set_random_seed(0)
    RECORDS.clear()


def run(folder):
    reset()
    modules = [it.stem for it in folder.glob("*.py")]
    sys.path.insert(0, str(folder))
    error = None
    try:
        runpy.run_path(str(folder / "probe.py"), run_name="__main__")
    except Exception as raised:
        error = " ".join(re.sub(r"\x1b\[\d+m", "", f"{type(raised).__name__}: {raised}").split())
    sys.path.remove(str(folder))
    # The next fixed probe brings its own support modules.
    for name in modules:
        sys.modules.pop(name, None)
    return {"records": RECORDS, "error": error}


reset()
gc.freeze()  # Keras 3's `clear_session` collects, which would walk all of TensorFlow for each probe.
serve(
    "Keras {} (TensorFlow {}, NumPy {})".format(*map(importlib.metadata.version, ["keras", "tensorflow", "numpy"])), run
)
