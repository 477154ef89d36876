"""Write what each probe gives, as a flat list of numbers with its shapes, or else its error."""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf


def normal(*shape):
    return np.random.RandomState(sum(shape)).normal(size=shape).astype("float32")


def seeded(model):
    for index, weight in enumerate(model.trainable_weights):
        weight.assign(np.random.RandomState(index).normal(0, 0.5, tuple(weight.shape)).astype("float32"))
    return model


def record(probes):
    found = {}
    for name, probe in probes.items():
        try:
            arrays = [np.asarray(it) for it in tf.nest.flatten(probe())]
            found[name] = [float(it) for array in arrays for it in (*array.ravel(), *array.shape)]
        except Exception as error:
            found[name] = " ".join(repr(error).split())[-400:]
    Path(sys.argv[0]).with_suffix(".json").write_text(json.dumps(found))
