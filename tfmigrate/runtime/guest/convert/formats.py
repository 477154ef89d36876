"""Tell what a file is, and whether loading it would run code, without loading it."""

from __future__ import annotations

import builtins
import json
import os
import re
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import h5py
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.keras.protobuf import saved_metadata_pb2

from ....support.op_config import _computation
from ....support.traced import _effects_in
from ..verify.verdict import CannotRun

_PARTS_OF_MODELS = re.compile(
    r"(tf_)?keras(\.src)?(\.(layers|activations|initializers|regularizers|constraints|losses|metrics|optimizers|engine"
    r"|models|mixed_precision|experimental|feature_column)\b.*)?"
)
_HARMLESS_IN_KERAS = ("Sequential", "Model")
_STATE = re.compile(
    r"VarHandleOp|\w*Variable\w*|Resource\w+|\w*(Hash|Lookup)Table\w*|InitializeTable\w*|Rng\w+|Mutex\w+"
)


def inspect_file(path: str, own_names: Collection[str]) -> tuple[str, list[str]]:
    """Its format, and each thing in it that may run code or read other files."""
    if os.path.isfile(f"{path}.index"):
        return "checkpoint", []
    if os.path.isdir(path):
        return "SavedModel", list(_in_saved_model(Path(path), own_names))
    if path.lower().endswith(".json"):
        config = json.loads(Path(path).read_bytes())
        if not isinstance(config, dict) or not {"class_name", "config"} <= config.keys():
            raise CannotRun("it is JSON, but not that of a Keras model")
        return "JSON", list(_in_config(config, own_names))
    if h5py.is_hdf5(path):
        return _inspect_h5(path, own_names)
    if not zipfile.is_zipfile(path):
        raise CannotRun("it is neither an HDF5 file nor a whole .keras archive. It may be truncated, or no model")
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if not {"config.json", "metadata.json"} <= set(names):
            raise CannotRun("it is a zip archive, but holds no Keras model")
        _refuse_keras3(json.loads(archive.read("metadata.json")).get("keras_version"))
        risks = list(_in_config(json.loads(archive.read("config.json")), own_names))
        risks += ["its weights may be pickled" for it in names if it.endswith(".npz")]
        with archive.open("model.weights.h5") as weights, h5py.File(weights) as file:
            return "archive", [*risks, *_outside_links(file)]


def _inspect_h5(path: str, own_names: Collection[str]) -> tuple[str, list[str]]:
    with h5py.File(path) as file:
        _refuse_keras3(file.attrs.get("keras_version"))
        risks = list(_outside_links(file))
        configs = [json.loads(file.attrs[it]) for it in ("model_config", "training_config") if it in file.attrs]
        if not configs and not ("vars" in file or any(it.startswith("layer_names") for it in file.attrs)):
            raise CannotRun("it is an HDF5 file, but holds no Keras model or weights")
        return "HDF5" if "model_config" in file.attrs else "weights", [*risks, *_in_config(configs, own_names)]


def _refuse_keras3(version: Any) -> None:
    if isinstance(version, str) and version.startswith("3."):
        raise CannotRun(f"Keras {version} saved it, so it needs no conversion")


def _outside_links(group: Any) -> Iterator[str]:
    for name in group:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            yield f"the entry {name} is a link, which may lead to another file"
        elif isinstance(entry := group[name], h5py.Group):
            yield from _outside_links(entry)
        elif isinstance(entry, h5py.Dataset) and (entry.external or entry.is_virtual):
            yield f"the entry {name} reads another file"


def _in_saved_model(folder: Path, own_names: Collection[str]) -> Iterator[str]:
    if not (folder / "saved_model.pb").is_file():
        latest = tf.train.latest_checkpoint(str(folder))
        raise CannotRun("the folder has no saved_model.pb" + (f". For its checkpoint, give {latest}" if latest else ""))
    model = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    texts = [it.user_object.metadata for graph in model.meta_graphs for it in graph.object_graph_def.nodes]
    if (metadata := folder / "keras_metadata.pb").is_file():
        texts += [it.metadata for it in saved_metadata_pb2.SavedMetadata.FromString(metadata.read_bytes()).nodes]
    if not any(texts):
        raise CannotRun("it is a SavedModel without Keras's layers. keras.layers.TFSMLayer can run it for inference")
    for text in filter(None, texts):
        yield from _in_config(json.loads(text), own_names)
    for graph in model.meta_graphs:
        for op in _effects_in([], graph.graph_def.library, graph.object_graph_def.concrete_functions):
            if not _STATE.fullmatch(op):
                yield f"its graph has the op {op}"


def _in_config(config: Any, own_names: Collection[str]) -> Iterator[str]:
    if isinstance(config, list):
        yield from (risk for item in config for risk in _in_config(item, own_names))
    elif isinstance(config, dict):
        if risk := _risk_of(config, own_names):
            yield risk
        yield from _in_config(list(config.values()), own_names)


def _risk_of(entry: dict[str, Any], own_names: Collection[str]) -> str | None:
    kind, inner, module = str(entry.get("class_name")), entry.get("config"), entry.get("module")
    options = inner if isinstance(inner, dict) else {}
    layer = f"the layer {options.get('name')}"
    if kind.rpartition(">")[2] in ("Lambda", "__lambda__"):
        return f"{layer} is a Lambda, with Python bytecode" if "name" in options else "it holds Python bytecode"
    if kind in ("TFOpLambda", "SlicingOpLambda") and not op_named(str(options.get("function"))):
        return f"{layer} calls tf.{options.get('function')}"
    if kind == "TensorFlowOpLayer":
        op = tf.compat.v1.NodeDef(op=str(dict(options.get("node_def") or {}).get("op")))
        return f"{layer} runs the op {op.op}" if any(_effects_in([op])) or "Call" in op.op else None
    if kind in ("InstanceMethod", "InstanceProperty", "ClassMethod"):
        member = str(options.get("attr_name") or options.get("method_name"))
        return f"{layer} uses {member}" if member.startswith("_") else None
    if isinstance(options.get("vocabulary"), str):
        return f"{layer} reads the file {options['vocabulary']}"
    name = str(inner) if kind == "function" else kind
    if module is None or name in own_names or entry.get("registered_name") in own_names:
        return None
    if module == "builtins":
        return f"it names Python's {name}" if hasattr(builtins, name) else None
    is_plain = _PARTS_OF_MODELS.fullmatch(str(module)) and ("." in module or name in _HARMLESS_IN_KERAS)
    is_plain = is_plain and not re.search("load|serialize|from_(json|yaml|config)|^get$", name)
    return None if is_plain else f"it would import {module} for {name}; if that is yours, name it with --import"


def op_named(symbol: str) -> str | None:
    """The name under which an op layer of the support code knows the op of a TFOpLambda."""
    names = ["operator.getitem"] if symbol == "__operators__.getitem" else [f"tf.{symbol}", symbol]
    return next(filter(_computation, names), None)
