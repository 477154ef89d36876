"""What each of the three processes does for one file."""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from .. import noise
from ..verify import archive
from ..verify.errors import attempt, brief
from ..verify.inputs import RECIPES, Recipe, as_tensors, declared_inputs, generate, portable
from ..verify.job import Job
from ..verify.numbers import to_array
from ..verify.project import Project
from ..verify.subject import built_by
from ..verify.verdict import CannotRun
from . import proof, reading
from .describing import Describer
from .formats import inspect_file
from .objects import Objects
from .rebuilding import Rebuilder, blaming
from .records import RECORDS, Description, Named, Part
from .request import SUPPORT_MODULE, Request
from .training import describe_training, resume_training
from .weights import Carrier

_WEIGHTS = ".weights.h5"
_LONG_SEQUENCES = (Recipe((2**11,)), Recipe((2**14,)))
_UNKNOWN = ("Unknown layer", "Unknown activation", "Could not locate", "is not defined", "Unknown init")
_NOT_THE_USERS = {"keras", "tf_keras", "tensorflow", "numpy", "builtins", *getattr(sys, "stdlib_module_names", ())}
"""A file may call what the user's modules define, but not all that they import."""
_RTOLS = {"float16": 1e-2, "bfloat16": 5e-2}


class Step:
    def __init__(self, folder: str, project: Project, job: Job) -> None:
        self._folder, self._project, self._job = Path(folder), project, job
        self._request, self._carrier = Request.read(self._folder), Carrier(self._folder)
        self._own = dict(self._own_objects())

    def run(self) -> None:
        tf.keras.backend.clear_session()
        gc.collect()
        with tf.keras.utils.custom_object_scope(self._own):
            getattr(self, f"_{self._job.task}")()
        self._request.write(self._folder)

    def _own_objects(self) -> Iterator[tuple[str, Any]]:
        for name in self._request.imports:
            if self._job.side == "before" or not name.startswith("tensorflow_addons"):  # the support code has its ports
                for key, value in vars(importlib.import_module(name)).items():
                    home = str(getattr(value, "__module__", "")).partition(".")[0]
                    if (inspect.isclass(value) or inspect.isfunction(value)) and home not in _NOT_THE_USERS:
                        yield key, value

    def _built(self) -> tuple[Any, Any]:
        """Seeded, since a builder may draw constants that no file holds."""
        reseed = functools.partial(tf.keras.utils.set_random_seed, self._job.seed)
        return built_by(self._request.builder or "", self._project, self._job, reseed)

    def _read(self) -> None:
        request = self._request
        names = {*self._own, *tf.keras.utils.get_custom_objects()}
        with _reading("it cannot be read, and may be truncated"):
            kind, risks = inspect_file(request.source, names)
            risks += inspect_file(request.weights, names)[1] if request.weights else []
        if risks and not request.allows_code:
            raise CannotRun(f"loading it could run code: {risks[0]}. If you trust the file, add --allow-code")
        if kind in ("checkpoint", "weights"):
            if not request.builder:
                raise CannotRun("it holds only weights; name the function that builds their model with --builder")
            request.suffix = _WEIGHTS
            model, inputs = self._built()
            inputs = portable(inputs) if inputs is not None else self._made_up_inputs(model)
            model(as_tensors(inputs))
            with _reading("Keras 2 cannot load it into the builder's model"):
                reading.load_weights(model, request.source, request, self._folder)
            made = Named("", type(model).__name__)
            parts = [Part("layer", model.name, made, True, False, weights=self._carrier.take(model))]
        else:
            request.suffix = ".keras"
            with _reading("Keras 2 cannot load it"):
                model = reading.load_whole(request, kind, self._own, self._folder)
            inputs = self._inputs_for(model)
            parts = Describer(model, self._carrier).parts
        self._describe(model, inputs, parts)

    def _describe(self, model: Any, inputs: Any, parts: list[Part]) -> None:
        request, training, targets = self._request, None, None
        if request.suffix != _WEIGHTS and getattr(model, "optimizer", None) and model.compiled_loss:
            outputs = model(as_tensors(inputs))
            training = describe_training(model, outputs, self._carrier)
            targets = _targets(outputs, training.options.get("loss"))
        labels, trains = self._labels(model, parts), not request.is_inference_only
        with noise.pinned_draws(self._job.seed):
            behaviour, shaken = proof.measure_old(model, inputs, targets, labels, trains)
        if not all(np.isfinite(it.array).all() for it in behaviour.outputs if it.array.dtype.kind == "f"):
            raise CannotRun("on Keras 2 its outputs hold NaN or infinity, so a comparison would prove nothing")
        if trains and isinstance(behaviour.training, str):
            request.notes.append(f"training was not compared: {behaviour.training}")
        elif training and isinstance(behaviour.steps, str):
            request.notes.append(f"further training was not compared: {behaviour.steps}")
        if training and not training.steps:
            request.notes.append("Keras 2 finds no state of the optimizer in the file, so it starts afresh")
        rtol = max(_RTOLS.get(it.compute_dtype, 1e-4) for it in model._flatten_layers())
        rtol = rtol if self._job.rtol is None else self._job.rtol
        archive.save(self._folder / "old.npz", Description(parts, training, inputs, targets, behaviour, shaken, rtol))

    def _inputs_for(self, model: Any) -> Any:
        try:
            return self._made_up_inputs(model)
        except CannotRun as error:
            inputs = self._built()[1] if self._request.builder else None
            if inputs is None:
                raise CannotRun(f"{error}. --builder can give inputs for a whole model too") from error
            return portable(inputs)

    def _made_up_inputs(self, model: Any) -> Any:
        """The first that the model takes, and for which its outputs are finite."""
        problem = "its outputs hold NaN or infinity"
        recipes = (*RECIPES, *(_LONG_SEQUENCES if _is_sequence(model) else ()))
        for recipe in (it for first in recipes for it in (first, *first.with_narrower_values())):
            inputs = generate(model, recipe, self._job.seed)
            outputs = attempt(lambda inputs=inputs: tf.nest.flatten(model(as_tensors(inputs))))  # type: ignore[misc]
            if isinstance(outputs, str):
                problem = outputs
            elif all(np.isfinite(to_array(it)).all() for it in outputs if it.dtype.is_floating):
                return inputs
        raise CannotRun(f"on Keras 2 it takes none of the inputs that were made up for it: {problem}")

    def _labels(self, model: Any, parts: list[Part]) -> dict[int, str]:
        if self._request.suffix != _WEIGHTS:
            return proof.labels_by_name(model)
        return {
            id(self._carrier.layers[at]): it.layer for at, it in parts[0].weights.items() if at in self._carrier.layers
        }

    def _build(self) -> None:
        request, old = self._request, archive.load(self._folder / "old.npz", RECORDS)
        if request.suffix == _WEIGHTS:
            model = self._built_and_called(old)
            self._carrier.give(model, old.parts[0].weights)
            model.save_weights(request.result_in(self._folder))
            return
        objects = Objects(request, self._own)
        layers = Rebuilder(old.parts, objects, bool(old.training)).layers
        model = layers[-1]
        if not model.built:
            with blaming(old.parts[-1]):
                model(as_tensors(old.inputs))
        for index, part in enumerate(old.parts):
            if part.weights or (isinstance(layers[index], tf.keras.layers.Layer) and index == len(layers) - 1):
                with blaming(part):
                    self._carrier.give(layers[index], part.weights)
        if old.training:
            with _reading("its optimizer cannot be carried over; --inference-only leaves it out"):
                resume_training(model, old.training, objects, self._carrier)
        model.save(request.result_in(self._folder))

    def _built_and_called(self, old: Description) -> Any:
        model, _ = self._built()
        model(as_tensors(old.inputs))
        return model

    def _check(self) -> None:
        request, old = self._request, archive.load(self._folder / "old.npz", RECORDS)
        if request.pieces:
            noise.pin_graphs(importlib.import_module(SUPPORT_MODULE), self._job.seed)
        with _reading("Keras 3 cannot load the result"):
            if request.suffix == _WEIGHTS:
                model = self._built_and_called(old)
                model.load_weights(request.result_in(self._folder))
                self._carrier.give(model, old.parts[0].weights, fills=False)
            else:
                model = tf.keras.models.load_model(request.result_in(self._folder))
        trains = not isinstance(old.behaviour.training, str)
        targets = old.targets if old.training else None
        with _reading("the result fails on Keras 3"), noise.pinned_draws(self._job.seed):
            new = proof.measure(model, old.inputs, targets, self._labels(model, old.parts), trains)
        if text := proof.difference(old, new, self._job.atol):
            raise CannotRun(text)
        has_steps = not isinstance(old.behaviour.steps, str)
        request.proven = "outputs" + ", training mode" * trains + ", further training" * has_steps


@contextlib.contextmanager
def _reading(problem: str) -> Iterator[None]:
    try:
        yield
    except CannotRun:
        raise
    except Exception as error:
        text = str(error)
        hint = ". Name the module that defines it with --import" * any(it in text for it in _UNKNOWN)
        if "marshal" in text:
            hint = ". A Lambda's bytecode needs the version of Python that saved it; name one with --before-python"
        raise CannotRun(f"{problem}: {brief(error)}{hint}") from error


def _is_sequence(model: Any) -> bool:
    return all(list(it.shape[1:]).count(None) <= 1 for it in declared_inputs(model))


def _targets(outputs: Any, losses: Any) -> Any:
    """Of the outputs' shapes, or class numbers where the loss takes those. Without a loss there are none."""
    if losses is None:
        return ()
    random, names = np.random.RandomState(0), tf.nest.flatten(losses)
    made = [
        np.zeros(it.shape[:-1], "int32")
        if "sparse" in str(names[index]).lower()
        else random.rand(*it.shape).astype("float32")
        for index, it in enumerate(tf.nest.flatten(outputs))
    ]
    return portable(tf.nest.pack_sequence_as(outputs, made))
