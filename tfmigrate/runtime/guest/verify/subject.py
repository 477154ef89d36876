"""A built model, and the ways of running it. Each run starts from the same weights, state and seeds."""

from __future__ import annotations

import dataclasses
import inspect
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from ..noise import switch_off_unmatchable_noise
from ..project_files import in_keras
from .calls import CallRecorder, intercepting
from .errors import brief
from .inputs import as_tensors
from .job import Job
from .numbers import to_array, values_of
from .origins import is_built_in
from .project import Project
from .records import Array, Gradients, Run, Values
from .verdict import CannotRun, Place
from .weights import LiveWeight, find_weights


def built_by(builder: str, project: Project, job: Job, prepare: Callable[[], None] = lambda: None) -> tuple[Any, Any]:
    """The model, and its inputs if the builder gives any."""
    build = project.load_builder(builder)
    try:
        inspect.signature(build).bind()
    except TypeError as error:
        raise CannotRun(f"{builder} must be a function that takes no arguments: {error}") from None
    prepare()
    built: Any = build()
    model, inputs = built if isinstance(built, (tuple, list)) and len(built) == 2 else (built, None)
    if not isinstance(model, tf.keras.Model):
        kind = f"{type(model).__module__}.{type(model).__name__}"
        raise CannotRun(f"{builder} returned a {kind}, not a Keras {job.keras_version} model or `model, inputs`")
    return model, inputs


class Subject:
    def __init__(self, builder: str, project: Project, job: Job) -> None:
        self._project, self._job = project, job
        self.weights: list[LiveWeight] = []
        self.values: list[Array] = []
        """What each of `weights` is set to before a run."""

        policy = tf.keras.mixed_precision.global_policy()
        tf.keras.backend.clear_session()
        tf.keras.mixed_precision.set_global_policy(policy)  # A module may have set it, and only Keras 3 clears it.
        self._reseed()
        self.model, self.given_inputs = built_by(builder, project, job, self._reseed)

    def create_weights(self, inputs: Any) -> None:
        """Many layers create their weights at the first call."""
        self.outputs(inputs)
        switch_off_unmatchable_noise(self.model)
        self.weights = find_weights(self.model)
        self.values = [to_array(weight.variable) for weight in self.weights]

    def outputs(self, inputs: Any, training: bool = False) -> dict[str, Values]:
        self._reset()
        return _named(self.model(as_tensors(inputs), training=training))

    def record(self, inputs: Any, training: bool = False) -> Run:
        by_layer = defaultdict(list)
        for index, weight in enumerate(self.weights):
            by_layer[id(weight.layer)].append(index)
        recorder = CallRecorder(self._project, by_layer)
        self._reset()
        with intercepting(recorder):
            outputs = self.model(as_tensors(inputs), training=training)
        losses = sum(to_array(loss).sum(dtype=np.float64) for loss in self.model.losses)
        return Run(_named(outputs), values_of(np.float64(losses)), recorder.calls[-1], recorder.tensors)

    def gradients(self, inputs: Any) -> Gradients:
        """Of a seeded random mix of the outputs; their plain sum would be constant after a softmax."""
        self._reset()
        tensors = as_tensors(inputs)
        variables = [weight.variable for weight in self.weights]
        leaves = tf.nest.flatten(tensors)
        sources = [source for source in [*variables, *leaves] if _is_differentiable(source)]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch([source for source in sources if getattr(source, "trainable", True)])
            outputs = tf.nest.flatten(self.model(tensors, training=False))
            targets = [y for y in tf.nest.flatten(list(filter(tf.is_tensor, outputs)), True) if _is_differentiable(y)]
        random = np.random.RandomState(self._job.seed)
        mix = [tf.cast(random.normal(size=target.shape), target.dtype) for target in targets]
        gradients = tape.gradient(targets, sources, mix) if targets and sources else []
        found = {id(sources[index]): to_array(g) for index, g in enumerate(gradients) if g is not None}
        return Gradients([found.get(id(variable)) for variable in variables], [found.get(id(leaf)) for leaf in leaves])

    def predicted(self, inputs: Any) -> dict[str, Values]:
        """The outputs when the model runs as a graph, as it does in `predict` and `fit`."""
        self._reset()
        return _named(self.model.predict_on_batch(as_tensors(inputs)))

    def reloaded(self, inputs: Any) -> dict[str, Values]:
        """The outputs after a round trip through a `.keras` file, loaded as a user would load it."""
        self._reset()
        classes = {
            type(layer).__name__: type(layer) for layer in self.model._flatten_layers() if not is_built_in(layer)
        }
        with tempfile.TemporaryDirectory(dir=self._job.scratch) as folder:
            path = os.path.join(folder, "model.keras")
            self.model.save(path)
            copy = tf.keras.models.load_model(path, custom_objects=classes, compile=False)
        self._reseed()
        return _named(copy(as_tensors(inputs), training=False))

    def unloadable_classes(self) -> list[Place]:
        """The constructors that refuse what get_config gives them: the usual reason why a model does not load."""
        places = {}
        for layer in self.model._flatten_layers():
            cls = type(layer)
            if not is_built_in(layer) and in_keras(cls.from_config.__module__):
                try:
                    inspect.signature(cls.__init__).bind(layer, **layer.get_config())
                except Exception as error:
                    note = f"{cls.__name__} cannot be rebuilt from its get_config() ({brief(error)})"
                    places[cls] = dataclasses.replace(self._project.place_of(cls.__init__), note=note)
        return list(places.values())

    def _reset(self) -> None:
        for index, weight in enumerate(self.weights):
            weight.variable.assign(tf.cast(self.values[index], weight.variable.dtype))
        for layer in self.model._flatten_layers():
            if isinstance(layer, tf.keras.layers.RNN) and layer.stateful and layer.built:
                layer.reset_states()
        self._reseed()

    def _reseed(self) -> None:
        tf.keras.utils.set_random_seed(self._job.seed)


def _is_differentiable(value: Any) -> bool:
    return isinstance(value, (tf.Tensor, tf.Variable)) and (value.dtype.is_floating or value.dtype.is_complex)


def _named(outputs: Any, name: str = "output") -> dict[str, Values]:
    if isinstance(outputs, Mapping):
        items = sorted(outputs.items(), key=lambda item: str(item[0]))
    elif isinstance(outputs, (list, tuple)):
        items = list(enumerate(outputs))
    else:
        return {} if outputs is None else {name: values_of(outputs)}
    return {path: values for key, item in items for path, values in _named(item, f"{name}[{key!r}]").items()}
