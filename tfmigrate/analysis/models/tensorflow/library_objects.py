"""The methods of TensorFlow's own objects: strategies, tapes, lookup tables and the like."""

from __future__ import annotations

import re

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Argument, Call
from tfmigrate.analysis.domain.lattice import map_leaves
from tfmigrate.analysis.domain.naming import symbol
from tfmigrate.analysis.domain.shapes import SCALAR
from tfmigrate.analysis.domain.state import EAGER, Frame
from tfmigrate.analysis.domain.values import UNKNOWN, Dataset, Instance, Table, Tensor, Value, is_none, tensors_in
from tfmigrate.analysis.interpreter import calls, iteration
from tfmigrate.analysis.models.handlers import handles
from tfmigrate.analysis.models.tensorflow import op_results
from tfmigrate.syntax import nodes

# Not those that are made of others, whose samples may be nests.
_DISTRIBUTION = re.compile(r"tensorflow_probability\.(python\.)?distributions\.(?!Joint|Transformed)\w+")
_STATISTICS = frozenset("sample log_prob prob entropy mean mode stddev variance cdf kl_divergence".split())


def call_method(frame: Frame, call: Call, instance: Instance) -> Value | None:
    name, cls = call.method, instance.library.name if instance.library else ""
    if cls.startswith("tf.distribute.") and name in ("reduce", "gather"):
        return _one_for_each(frame, call, call.value(name == "reduce", "value"))
    if cls.startswith("tf.distribute."):
        return of_strategy(frame, call)
    if cls == "tf.GradientTape" and name in ("gradient", "jacobian", "batch_jacobian"):
        return _one_for_each(frame, call, call.value(1, "sources", "source"), keeps_shape=name == "gradient")
    if cls.startswith("tf.lookup.") and name == "lookup":
        return looked_up(frame, call, op_results.result_of(frame, call))
    if cls.startswith("tf.lookup.") and name == "size":
        return replace(op_results.result_of(frame, call), dtype="int64", known_shape=SCALAR)
    if cls == "tf.TensorArray" and name in ("write", "unstack", "scatter", "split", "identity"):
        return instance
    if cls == "tf.TensorArray" and name in ("read", "stack", "concat", "gather", "size"):
        result, made = op_results.result_of(frame, call), instance.created
        result.dtype = "int32" if name == "size" else tensors.dtype_from(made.value(0, "dtype") if made else None)
        result.is_readable = None
        return result
    if cls.startswith("tf.random.") and name in ("normal", "uniform", "truncated_normal"):
        return op_results.describe(frame, call, f"tf.random.{name}", op_results.result_of(frame, call))
    if _DISTRIBUTION.fullmatch(cls) and name in _STATISTICS and instance.created:
        return tensors.derived(frame, tensors.dominant(tensors_in(*instance.created.values, *call.values)))
    return None


def _one_for_each(frame: Frame, call: Call, nest: Value | None, keeps_shape: bool = False) -> Value:
    def one(leaf: Value) -> Value:
        result = op_results.result_of(frame, call)
        result.may_be_nest = type(leaf) is not Tensor or leaf.may_be_nest
        if keeps_shape and type(leaf) is Tensor:
            result.dtype, result.known_shape = leaf.dtype, leaf.shape.loosened()
        return result

    return map_leaves(frame.run, nest or UNKNOWN, one)


def looked_up(frame: Frame, call: Call, result: Tensor) -> Tensor:
    """One value for each key, laid out as the keys are."""
    if type(keys := call.first()) is Tensor:
        result.layout, result.batched_by, result.trail = keys.layout, keys.batched_by, keys.trail
        result.known_shape = keys.known_shape
    return result


def of_strategy(frame: Frame, call: Call) -> Value | None:
    """These methods are told by their names, since a strategy is often made out of sight."""
    name, first = call.method, call.first()
    if name in ("run", "experimental_run_v2") and calls.is_project_code(first):
        given, named = call.value(1, "args") or frame.run.items("tuple", []), call.value(2, "kwargs")
        contents = iteration.contents_of(frame, given)
        spread = [contents.element] * calls.required_parameters(first) if contents.items is None else contents.items
        arguments = [Argument(None, value) for value in spread]
        if type(named) is Table:
            arguments += [Argument(key, value) for key, value in named.store.items() if type(key) is str]
        is_open = contents.items is None or not is_none(named)
        return calls.invoke(frame, nodes.Node(call.node.start, call.node.end), first, arguments, is_open)
    if name == "experimental_distribute_dataset":
        return first if type(first) is Dataset else None
    if name.endswith("distribute_datasets_from_function"):
        return calls.call_back(frame, call.node, first, [UNKNOWN], EAGER if frame.context.is_graph else None)
    return None


@handles("tf.distribute.get_strategy", "tf.random.Generator.from_seed", "tf.random.get_global_generator")
def _some_object(frame: Frame, call: Call) -> Value:
    return Instance(None, symbol(call.name.replace("tf.", "tensorflow.")), "other", frame.run.store(), call)
