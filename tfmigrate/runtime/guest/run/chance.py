"""Give both versions of Keras the same first weights, batches and random numbers."""

from __future__ import annotations

import contextlib
import functools
import inspect
import random
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import gen_random_ops

from .. import noise
from .records import Plan

_LARGEST_NOISE = 1e-5
"""As a share of the largest gradient of a step."""
_drawn: Counter[tuple[int, ...]] = Counter()
_one_at_a_time = threading.RLock()


def pin_tensorflow(plan: Plan) -> None:
    noise.pin_draws(plan.seed)
    gen_random_ops.random_shuffle = lambda value, *_, **__: tf.gather(
        value, tf.argsort(tf.random.uniform(tf.shape(value)[:1]))
    )
    tf.data.Dataset.shuffle = lambda self, *_, **__: self


def pin_keras(keras: Any, plan: Plan) -> None:
    for name, module in list(sys.modules.items()):
        members = getattr(module, "__dict__", {}) if name.startswith(f"{keras.__name__}.") else {}
        if "set_random_seed" not in members:  # each version takes its seeds from the shared stream at its own pace
            members.update({key: random.Random(plan.seed) for key, it in members.items() if it is random})
    _pin_first_values(*noise.weight_maker(keras), plan)
    for cls in keras.utils.Sequence.__subclasses__():  # such as the iterators of ImageDataGenerator
        _pin_sequence(cls)
    keras.utils.Sequence.__init_subclass__ = classmethod(_pin_sequence)


def _pin_first_values(owner: Any, name: str, plan: Plan) -> None:
    """The nth random weight of a shape starts alike on both sides, and unlike the others of that shape."""
    create = getattr(owner, name)

    @functools.wraps(create)
    def run(*args: Any, **options: Any) -> Any:
        initializer, shape = options.get("initializer"), options.get("shape")
        if callable(initializer) and shape is not None and "Checkpoint" not in type(initializer).__name__:
            # One that needs the graph at hand is left to draw there.
            with contextlib.suppress(Exception), tf.init_scope():
                sizes = tuple(map(int, shape))
                with noise.drawing_apart(_drawn[sizes] + 1) as has_drawn:
                    made: Any = initializer() if inspect.isclass(initializer) else initializer
                    value = tf.convert_to_tensor(made(sizes, dtype=options.get("dtype") or "float32"))
                _drawn[sizes] += has_drawn()
                if plan.jitter and value.dtype.is_floating:
                    value *= 1 + plan.jitter * np.random.RandomState(0).choice([-1, 1], sizes).astype(
                        value.dtype.as_numpy_dtype
                    )
                array = value.numpy()  # a graph would capture a tensor, and could then not make the weight up front
                options["initializer"] = lambda *_, **__: tf.constant(array)
        return create(*args, **options)

    setattr(owner, name, run)


def without_rounding_noise(pairs: list[Any]) -> list[Any]:
    """A bias ahead of a normalization has no gradient but rounding noise, which Adam would blow up into full steps."""
    sizes = {
        index: tf.cast(tf.reduce_max(tf.abs(getattr(gradient, "values", gradient))), "float32")
        for index, (gradient, _) in enumerate(pairs)
        if isinstance(gradient, (tf.Tensor, tf.IndexedSlices))
    }
    floor = _LARGEST_NOISE * tf.reduce_max(list(sizes.values()) or [0.0])
    return [
        (tf.where(sizes[index] < floor, tf.zeros_like(gradient), gradient), variable)
        if isinstance(gradient, tf.Tensor) and len(variable.shape) == 1
        else (gradient, variable)
        for index, (gradient, variable) in enumerate(pairs)
    ]


@contextlib.contextmanager
def keeping_generators() -> Iterator[None]:
    """The versions read ahead in the data by different amounts, which must not show in later draws."""
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _pin_sequence(cls: Any, /, **_: Any) -> None:
    """A batch of a Sequence is drawn by its index, however often Keras asks for it."""

    def seeded(method: Any) -> Any:
        @functools.wraps(method)
        def run(sequence: Any, *index: Any) -> Any:
            with _one_at_a_time, keeping_generators():
                seed = int(index[0]) % 2**32 if index and isinstance(index[0], (int, np.integer)) else 0
                random.seed(seed)
                np.random.seed(seed)
                if "total_batches_seen" in vars(sequence):  # an image iterator with a seed draws by this count
                    sequence.total_batches_seen = seed
                return method(sequence, *index)

        return run

    for name in {"__getitem__", "on_epoch_end"}.intersection(vars(cls)):
        setattr(cls, name, seeded(vars(cls)[name]))
