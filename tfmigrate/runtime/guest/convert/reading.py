"""Have Keras 2 load a file."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import tensorflow as tf

from ..verify.errors import brief
from ..verify.verdict import CannotRun
from .request import Request

_DEEPEST_KEY = 4
_USUAL_NAMES = {"K": tf.keras.backend, "backend": tf.keras.backend, "keras": tf.keras, "np": np, "tf": tf}
"""What a Lambda's code expects of the module that it was written in."""


def load_whole(request: Request, kind: str, own: dict[str, Any], folder: Path) -> Any:
    objects = {**_USUAL_NAMES, **own}
    if kind == "JSON":
        model = tf.keras.models.model_from_json(Path(request.source).read_text("utf-8-sig"), objects)
        load_weights(model, request.weights or "", request, folder)
        return model
    path = _named_as_keras_expects(request.source, ".keras" if kind == "archive" else ".h5", folder)
    options: dict[str, Any] = {"safe_mode": not request.allows_code} if kind == "archive" else {}
    if request.is_inference_only:
        return tf.keras.models.load_model(path, objects, compile=False, **options)
    try:
        model = tf.keras.models.load_model(path, objects, **options)
    except Exception as error:
        problem = brief(error)
    else:
        if kind == "SavedModel" and hasattr(getattr(model, "optimizer", None), "build"):
            model.optimizer.build(model.trainable_variables)  # Keras restores only a legacy optimizer's state
            model.load_weights(os.path.join(path, "variables", "variables")).expect_partial()
        return model
    model = tf.keras.models.load_model(path, objects, compile=False, **options)
    request.notes.append(
        f"the optimizer is left out, since Keras 2 cannot compile the model as it was saved ({problem})"
    )
    return model


def _named_as_keras_expects(source: str, suffix: str, folder: Path) -> str:
    """Keras goes by the ending, though before 2.13 it wrote HDF5 under `.keras`."""
    if os.path.isdir(source):
        return source
    alias = folder / f"old{suffix}"
    try:
        alias.symlink_to(source)
    except OSError:  # on Windows, links need a privilege
        shutil.copyfile(source, alias)
    return str(alias)


def load_weights(model: Any, path: str, request: Request, folder: Path) -> None:
    if os.path.isfile(f"{path}.index"):
        _restore(model, path, request)
        return
    with h5py.File(path) as file:
        suffix = ".weights.h5" if "vars" in file else ".h5"
    model.load_weights(_named_as_keras_expects(path, suffix, folder))


def _restore(model: Any, prefix: str, request: Request) -> None:
    """The model may be one of several objects in the checkpoint. It is the one that has all of its weights."""
    checkpoint = _Checkpoint(prefix)
    wanted = {id(getattr(it, "_variable", it)): it for it in model.weights if isinstance(it, tf.Variable)}
    found = {path: checkpoint.matched(node, model, set()) for path, node in checkpoint.objects((), 0, {0})}
    if request.key is not None:
        found = {path: it for path, it in found.items() if "/".join(path) == request.key.strip("/")}
        if not found:
            raise CannotRun(f"the checkpoint has no object {request.key}")
    whole = [path for path, it in found.items() if wanted.keys() <= it]
    if len(whole) > 1:
        raise CannotRun(f"the model fits {' and '.join('/'.join(it) or '/' for it in whole)}; choose one with --key")
    if not whole:
        best = max(found.values(), key=lambda it: len(wanted.keys() & it))
        missing = next(it for key, it in wanted.items() if key not in best)
        raise CannotRun(f"the checkpoint has nothing for the weight {missing.name} of shape {missing.shape}")
    holder = model
    for name in reversed(whole[0]):
        holder, inner = tf.Module(), holder
        setattr(holder, name, inner)
    tf.train.Checkpoint(holder).read(prefix).expect_partial()
    if (left := checkpoint.count_variables() - len(found[whole[0]])) > 0:
        request.notes.append(f"{left:,} other variables of the checkpoint, such as an optimizer's, are left out")


class _Checkpoint:
    def __init__(self, prefix: str) -> None:
        reader = tf.train.load_checkpoint(prefix)
        self._shapes = reader.get_variable_to_shape_map()
        if "_CHECKPOINTABLE_OBJECT_GRAPH" not in self._shapes:
            raise CannotRun("it is a checkpoint of TensorFlow 1, which does not say what its variables belong to")
        self._nodes = tf.train.CheckpointView(prefix)._object_graph_proto.nodes

    def count_variables(self) -> int:
        return len(self._shapes) - 1

    def objects(self, path: tuple[str, ...], node: int, seen: set[int]) -> Iterator[tuple[tuple[str, ...], int]]:
        yield path, node
        children = [it for it in self._nodes[node].children if it.node_id not in seen and len(path) < _DEEPEST_KEY]
        seen.update(it.node_id for it in children)
        for child in {it.node_id: it for it in reversed(children)}.values():
            if self._nodes[child.node_id].children:
                yield from self.objects((*path, child.local_name), child.node_id, seen)

    def matched(self, node: int, live: Any, seen: set[int]) -> set[int]:
        """The variables under `live` that a restore from this node would set."""
        entry, found = self._nodes[node], set[int]()
        if isinstance(live, tf.Variable):
            is_alike = any(self._shapes.get(it.checkpoint_key) == live.shape.as_list() for it in entry.attributes)
            return {id(getattr(live, "_variable", live))} if is_alike else found
        if id(live) not in seen:
            seen.add(id(live))
            with contextlib.suppress(ValueError):  # raised for a list that was changed in place
                children = tf.train.TrackableView.children(live)
                for child in (it for it in entry.children if it.local_name in children):
                    found |= self.matched(child.node_id, children[child.local_name], seen)
        return found
