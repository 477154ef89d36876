"""Inputs for a model: those that its builder gave, or seeded ones that fit it."""

from __future__ import annotations

import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from .numbers import to_array
from .records import Array
from .verdict import CannotRun

_BATCH_SIZE = 3
_FEW_CLASSES = 10
_ASK_FOR_INPUTS = "let the builder return `model, inputs`"


@dataclass
class Composite:
    """A ragged or sparse input, as plain arrays."""

    values: Array
    row_splits: list[Array] | None = None
    indices_and_shape: list[Array] | None = None


@dataclass(frozen=True)
class Recipe:
    sizes: tuple[int, ...]
    """For the unknown axes of an input, in turn."""
    negatives: bool = True
    zeros: bool = True
    """Padding, without which a broken mask would not show."""
    binary: bool = False

    def with_narrower_values(self) -> list[Recipe]:
        """For models that take a root, a logarithm or a reciprocal."""
        positive = dataclasses.replace(self, negatives=False)
        return [positive, dataclasses.replace(positive, zeros=False)]


# Unequal sizes show swapped axes; the later recipes suit models that need equal or larger ones, or fewer classes.
RECIPES = [Recipe((16, 32, 8)), Recipe((32,)), Recipe((32,), negatives=False, binary=True), Recipe((128,))]


def portable(inputs: Any) -> Any:
    """The builder's inputs as arrays, in plain lists, tuples and dicts."""
    if isinstance(inputs, tf.RaggedTensor):
        return Composite(to_array(inputs.flat_values), row_splits=list(map(to_array, inputs.nested_row_splits)))
    if isinstance(inputs, tf.SparseTensor):
        layout = [to_array(inputs.indices), to_array(inputs.dense_shape)]
        return Composite(to_array(inputs.values), indices_and_shape=layout)
    if isinstance(inputs, dict):
        return {key: portable(item) for key, item in inputs.items()}
    is_literal = all(isinstance(leaf, (int, float, str, bytes)) for leaf in tf.nest.flatten(inputs))
    if isinstance(inputs, (list, tuple)) and not is_literal:
        items = list(map(portable, inputs))
        return items if isinstance(inputs, list) else tuple(items)
    try:
        return None if inputs is None else to_array(inputs)
    except (TypeError, ValueError) as error:
        kind = type(inputs).__name__
        raise CannotRun(f"the builder's inputs hold a {kind}; give one batch of arrays or tensors") from error


def as_tensors(inputs: Any) -> Any:
    def convert(leaf: Any) -> Any:
        if not isinstance(leaf, Composite):
            return None if leaf is None else tf.constant(leaf)
        if leaf.indices_and_shape:
            return tf.SparseTensor(leaf.indices_and_shape[0], leaf.values, leaf.indices_and_shape[1])
        return tf.RaggedTensor.from_nested_row_splits(tf.constant(leaf.values), leaf.row_splits)

    return tf.nest.map_structure(convert, inputs)


def altered(inputs: Any) -> Any:
    """Other inputs of the same kind, to tell whether the outputs depend on them."""

    def alter(leaf: Any) -> Any:
        if isinstance(leaf, Composite):
            return dataclasses.replace(leaf, values=alter(leaf.values))
        if leaf is None:
            return None
        moved = np.roll(leaf, 1, axis=tuple(range(leaf.ndim))) if leaf.ndim else leaf
        return np.asarray(moved * 0.75, leaf.dtype) if leaf.dtype.kind in "fc" else moved

    return tf.nest.map_structure(alter, inputs)


def declared_inputs(model: Any) -> list[Any]:
    """The `keras.Input`s of a functional or sequential model."""
    return list(getattr(model, "inputs", None) or [])


def describe_inputs(model: Any) -> list[str]:
    return [f"{tf.as_dtype(x.dtype).name} {_shape(x)}" for x in declared_inputs(model)]


def generate(model: Any, recipe: Recipe, seed: int) -> Any:
    """Runs on Keras 2 only; the new side receives the result."""
    if declared_inputs(model):
        declared = model.input
    elif shapes := getattr(model, "_build_input_shape", None):
        declared = _inputs_of_shapes(shapes, model.dtype)
    elif specs := getattr(model, "signatures", None) and model._get_save_spec():
        declared = tf.nest.map_structure(lambda it: tf.keras.Input(type_spec=it), specs)
    else:
        raise CannotRun(f"{type(model).__name__} does not declare its inputs, so {_ASK_FOR_INPUTS}")
    batch = next((x.shape[0] for x in tf.nest.flatten(declared) if x.shape.rank and x.shape[0]), _BATCH_SIZE)
    random = np.random.RandomState(seed)
    return tf.nest.map_structure(lambda x: _generate_one(x, batch, recipe, random), declared)


def _inputs_of_shapes(shapes: Any, dtype: str) -> Any:
    if isinstance(shapes, dict):
        return {key: _inputs_of_shapes(shape, dtype) for key, shape in shapes.items()}
    if all(size is None or isinstance(size, int) for size in shapes):
        return tf.keras.Input(batch_shape=shapes, dtype=dtype)
    return [_inputs_of_shapes(shape, dtype) for shape in shapes]


def _shape(declared: Any) -> tuple[int | None, ...] | None:
    shape = tf.TensorShape(declared.shape)
    return None if shape.rank is None else tuple(shape.as_list())


def _generate_one(declared: Any, batch: int, recipe: Recipe, random: Any) -> Array:
    known, dtype = _shape(declared), declared.dtype
    if known is None or not isinstance(declared.type_spec, tf.TensorSpec):
        raise CannotRun(f"cannot make up values for the input {declared.type_spec}, so {_ASK_FOR_INPUTS}")
    sizes = itertools.chain([batch] if known[:1] == (None,) else [], itertools.cycle(recipe.sizes))
    shape = tuple(next(sizes) if size is None else size for size in known)

    if dtype == tf.string:
        return _made_up_text(declared, shape, random)
    vocabulary = _vocabulary_size(declared)
    if dtype.is_bool or (recipe.binary and (vocabulary or dtype.is_integer)):
        values = random.randint(2, size=shape)
    elif vocabulary or dtype.is_integer:
        limit = vocabulary or (256 if dtype == tf.uint8 else _FEW_CLASSES)
        values = random.randint(min(1, limit - 1), limit, size=shape)
    elif recipe.negatives:
        values = random.normal(size=shape)
        if shape:
            values[2:3] *= 4  # Reaches the flat parts of relu6, clipping and the like.
    else:
        values = random.uniform(0.1, 1, shape)
    if dtype.is_complex:
        values = values + 1j * random.normal(size=shape)
    if recipe.zeros and len(shape) > 1 and (shape[0] > 1 or shape[1] > 1):
        values[0, shape[1] - max(1, shape[1] // 4) :] = 0
    return to_array(tf.cast(values, dtype))


def _made_up_text(declared: Any, shape: tuple[int, ...], random: Any) -> Array:
    """Words of the vocabularies that the input reaches, and one that is in none."""
    readers = [
        inner for it in _first_layers(declared) for inner in it._flatten_layers() if hasattr(inner, "get_vocabulary")
    ]
    if not readers and not any(isinstance(it, tf.keras.layers.Hashing) for it in _first_layers(declared)):
        raise CannotRun(f"cannot make up values for the input {declared.type_spec}, so {_ASK_FOR_INPUTS}")
    words = [*(str(word) for it in readers for word in it.get_vocabulary(False)), "Unheard-of!"]
    length = 5 if any(isinstance(it, tf.keras.layers.TextVectorization) for it in readers) else 1
    texts = [" ".join(random.choice(words, random.randint(1, length + 1))).encode() for _ in range(math.prod(shape))]
    return np.reshape(texts, shape)


def _vocabulary_size(declared: Any) -> int | None:
    """The smallest vocabulary among the embeddings that an input reaches."""
    # Tokens are often declared as floats. An embedding inside a layer for images encodes positions.
    holds_tokens = declared.dtype.is_integer or len(declared.shape) <= 2
    candidates = (inner for it in _first_layers(declared) for inner in (it._flatten_layers() if holds_tokens else [it]))
    return min((it.input_dim for it in candidates if isinstance(it, tf.keras.layers.Embedding)), default=None)


def _first_layers(declared: Any) -> Iterator[Any]:
    """Those that an input reaches before any other weights."""
    seen, pending = set(), [declared._keras_history.layer]
    while pending:
        for layer in (node.layer for node in pending.pop().outbound_nodes):
            if id(layer) not in seen:
                seen.add(id(layer))
                yield layer
                if not layer.weights:
                    pending.append(layer)
