"""Fill in what a recorded run saw, where reading the code leaves a value or a function's way of running open."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from tfmigrate.analysis.domain import keras_state, tensors
from tfmigrate.analysis.domain.lattice import join_all
from tfmigrate.analysis.domain.naming import role_of, symbol
from tfmigrate.analysis.domain.observed import Sort
from tfmigrate.analysis.domain.shapes import Dim, Shape
from tfmigrate.analysis.domain.state import EAGER, Context, Frame, Mode
from tfmigrate.analysis.domain.values import (
    UNKNOWN,
    Class,
    Dataset,
    Either,
    Function,
    Instance,
    Kind,
    ModuleRef,
    Python,
    Tensor,
    Trail,
    Unknown,
    Value,
    options,
    worked_out,
)
from tfmigrate.analysis.interpreter import classes, imports
from tfmigrate.syntax import nodes

_KINDS = {kind.value: kind for kind in Kind} | {"weight": Kind.VARIABLE}


def contexts_of(frame: Frame, function: Function, supposed: Context) -> list[Context]:
    """The ways in which a function ran, for one that has no known caller."""
    module, body = function.module, function.node.body
    first = next((it for it in body if type(it) is not nodes.Evaluate or type(it.value) is nodes.Call), body[0])
    line = module.position(first.start)[0]
    ways = sorted(way for at, way in module.recording.lines if at == line) if function.node.name else []
    trail = Trail(module, function.node, f"a recorded run traced {function.label}", is_observed=True)
    graphs = {
        "graph": Context(Mode.GRAPH, False, trail),
        "autograph": Context(Mode.GRAPH, True, trail),
        "keras": Context(Mode.GRAPH, replace(frame, module=module).is_on_keras2, trail, in_keras=True),
    }
    return [graphs.get(way, EAGER) for way in ways] or [supposed]


def refined(frame: Frame, node: nodes.Node, value: Value) -> Value:
    if frame.context.mode is Mode.UNKNOWN or not (here := frame.module.sightings.get(node.start)):
        return value
    name = nodes.place_name(node)
    sorts = [it.value for it in here if it.name == name and (it.way != "eager") == frame.context.is_graph]
    if not sorts:
        return value
    value = worked_out(value)
    if not any(type(it) in (Unknown, Tensor) or (type(it) is Dataset and it.is_likely) for it in options(value)):
        return value
    seen = options(_value_of(frame, node, sorts))
    return join_all(frame.run, [filled for it in options(value) for filled in _filled(it, seen)])


def _filled(read: Value, seen: Sequence[Value]) -> Sequence[Value]:
    if type(read) is Dataset and read.is_likely:
        return [replace(read, is_likely=False) if any(type(it) is Dataset for it in seen) else read]
    if type(read) is not Tensor:
        return seen if type(read) is Unknown else [read]
    alike = next((it for it in seen if type(it) is Tensor and (it.kind, it.layout) == (read.kind, read.layout)), None)
    if alike is None:
        is_open = read.is_likely or read.may_be_nest or keras_state.is_of_unknown_origin(read)
        return seen if is_open or any(type(it) is Tensor and it.kind is Kind.KERAS for it in seen) else [read]
    # In place, as set_shape() does: copies would not share what is learnt of the tensor later.
    read.dtype = alike.dtype if read.dtype in (None, tensors.SOME_FLOAT) else read.dtype
    if read.rank is None or read.shape.static is None:
        read.known_shape = alike.known_shape or read.known_shape
    read.trail = alike.trail if read.is_likely else read.trail
    read.is_likely, read.may_be_nest = False, read.may_be_nest and len(seen) > 1
    return [read]


def _value_of(frame: Frame, node: nodes.Node, sorts: Sequence[Sort]) -> Value:
    return join_all(frame.run, [_one_value(frame, node, it) for it in dict.fromkeys(sorts)])


def _one_value(frame: Frame, node: nodes.Node, sort: Sort) -> Value:
    run, kind = frame.run, sort.kind
    if kind in _KINDS:
        return _tensor(frame, node, sort)
    if kind == "object":
        key = nodes.place_name(node), sort
        return run.observed_objects.get(key) or run.observed_objects.setdefault(key, _object(frame, sort))
    if kind == "symbol":  # another run may choose another, so no fix may replace the expression
        return Either((symbol(sort.name, frame.is_on_keras2 and sort.name.startswith("keras.")), UNKNOWN))
    items = [_one_value(frame, node, it) for it in sort.items]
    if kind == "list" or kind == "tuple":
        return run.items(kind, None if sort.is_longer else items, join_all(run, items))  # type: ignore[arg-type]
    if kind == "dict":
        return run.table(dict(zip(sort.keys, items, strict=False)))
    if kind == "dataset":
        return Dataset(join_all(run, items))
    return Python(kind) if kind in ("int", "float", "str") else UNKNOWN  # type: ignore[arg-type]


def _tensor(frame: Frame, node: nodes.Node, sort: Sort) -> Tensor:
    kind = Kind.KERAS2 if sort.kind == "KerasTensor" and frame.is_on_keras2 else _KINDS[sort.kind]
    shape = Shape.rankless() if sort.shape is None else Shape(tuple(map(Dim.of, sort.shape)))
    trail = Trail(frame.module, node, f"a recorded run had a {kind.value} there", is_observed=True)
    dtype = sort.dtype if sort.dtype in tensors.DTYPES else "string" if (sort.dtype or "").startswith("str") else None
    tensor = Tensor(kind, dtype, shape, trail, layout=sort.layout)
    if sort.kind == "weight":
        tensor.marks = frozenset({keras_state.Weight(_object(frame, Sort("object", name="keras.layers.Layer")))})
    return tensor


def _object(frame: Frame, sort: Sort) -> Instance:
    module, _, name = sort.defined_as.partition(":")
    home = imports.module_named(frame, module) if module else None
    cls = imports.member(frame, home, name) if type(home) is ModuleRef else None
    if module == "__main__":
        cls = frame.run.scopes[frame.run.root.path].store.get(name)
    if type(cls) is Class:
        return classes.new_instance(frame, cls)
    library = symbol(sort.name, frame.is_on_keras2)
    return Instance(None, library, role_of(library.name), frame.run.store())
