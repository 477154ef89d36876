"""A pytest plugin that tries each plant on the values which a package's own tests bring to its place."""

import builtins
import collections
import contextlib
import os
import re
import time

import pytest
import tensorflow as tf
from absl import flags
from plants import KINDS

SECONDS_PER_FILE = 5
CASES_PER_TEST = 2

_tried = collections.Counter()
_spent = collections.Counter()


def _note(kind, place):
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
    if test:
        _tried[kind, place] = float("inf")
        with open(os.environ["PROBE_LOG"], "a") as log:
            print(kind, place, test, file=log)


def _try(kind, place, plant):
    _tried[kind, place] += 1
    if _tried[kind, place] <= 20:
        try:
            plant()
        except Exception as error:
            if re.search(KINDS[kind][1], str(error)):
                _note(kind, place)


def _probe(kind, place, value):
    leaves = tf.nest.flatten(value)
    # A KerasTensor or a TensorFlow 1 graph makes another kind of fault.
    if any("Keras" in type(it).__name__ for it in leaves) or not tf.compat.v1.executing_eagerly_outside_functions():
        return value
    if kind == "constant":
        _try(kind, place, lambda: tf.constant(value))
    elif kind == "sparse":
        _try(kind, place, lambda: tf.RaggedTensor.from_sparse(value))
    elif kind == "numpy" and tf.is_symbolic_tensor(value):
        _try(kind, place, lambda: value.numpy())
    elif kind == "loop" and tf.inside_function() and not _tried[kind, place]:
        # Only a run with the plant can tell whether the loop minds.
        if not tf.is_tensor(value) or (value.shape.rank and value.shape[0]):
            _note(kind, place)
    return value


def _probe_map(place, method):
    def mapped(*arguments, **keywords):
        dataset = getattr(method, "__self__", None)
        if isinstance(dataset, tf.data.Dataset):
            with contextlib.suppress(Exception):
                batches = dataset.batch(2)
                _try("batch", place, lambda: batches.map(*arguments, **keywords))
        return method(*arguments, **keywords)

    return tf.autograph.experimental.do_not_convert(mapped)


flags.FLAGS.mark_as_parsed()
builtins._probe = tf.autograph.experimental.do_not_convert(_probe)
builtins._probe_map = tf.autograph.experimental.do_not_convert(_probe_map)


def pytest_collection_modifyitems(items):
    """Every test's first case runs ahead of any second one."""
    counts, ranks = collections.Counter(), {}
    for item in items:
        test = re.split(r"\d|\[", item.name)[0], item.path
        counts[test] += 1
        ranks[item] = counts[test]
    items[:] = sorted((it for it in items if ranks[it] <= CASES_PER_TEST), key=lambda it: (it.path, ranks[it]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if _spent[item.path] > SECONDS_PER_FILE:
        pytest.skip("its file has had its time")
    began = time.monotonic()
    try:
        return (yield)
    finally:
        _spent[item.path] += time.monotonic() - began
