"""Read and write `value.name`."""

from __future__ import annotations

from tfmigrate.analysis.domain import kept_tensors, symbols, versions
from tfmigrate.analysis.domain.facts import AttributeRead, AttributeWrite
from tfmigrate.analysis.domain.lattice import join_all
from tfmigrate.analysis.domain.naming import symbol
from tfmigrate.analysis.domain.state import Frame
from tfmigrate.analysis.domain.values import (
    DYNAMIC,
    UNKNOWN,
    Class,
    Const,
    Dataset,
    DType,
    Either,
    Function,
    Instance,
    Items,
    Method,
    ModuleRef,
    Partial,
    Python,
    StaticShape,
    Super,
    Symbol,
    Table,
    Tensor,
    Traced,
    Unknown,
    Value,
    is_none,
    options,
    worked_out,
)
from tfmigrate.analysis.interpreter import calls, classes, graph_loops, imports
from tfmigrate.syntax import nodes

_LONGEST_SYMBOL = 200


def read(frame: Frame, node: nodes.Node, base: Value, name: str) -> Value:
    if type(base) is Symbol:
        patched = frame.run.patches and frame.run.patches.get(f"{base.name}.{name}")
        return patched or _of_symbol(frame, base, name)
    if type(base) is Instance:
        return _of_instance(frame, node, base, name)
    if type(base) is Unknown:
        frame.run.coverage.unread[f".{name}"] = 1
        if base.later and name not in _TELLING_METHODS:
            return Unknown(later=lambda: read(frame, node, worked_out(base), name))
        return frame.run.models.attribute(frame, node, base, name) or kept_tensors.recall(
            frame,
            node,
            f".{name}",
            Method(base, name) if name in _TELLING_METHODS else DYNAMIC if base.is_dynamic else UNKNOWN,
        )
    if type(base) is Python and base.type == "int" and base.parts:
        base = base.parts[0]
    if type(base) in (Tensor, StaticShape, DType):
        return _of_library(frame, node, base, name)
    if type(base) is ModuleRef:
        return imports.member(frame, base, name) or UNKNOWN
    if type(base) is Either:
        owners = [it for it in base.options if not is_none(it)]
        frame.run.fork(node, len(owners))
        return join_all(frame.run, [read(frame, node, it, name) for it in owners])
    if type(base) is Class:
        found = classes.lookup(base.lineage, name)
        if type(found) is Function and found.binding == "classmethod":
            return Partial(found, (base,))
        return (
            imports.resolved(frame, found)
            if found
            else _of_symbol(frame, base.library, name)
            if base.library
            else UNKNOWN
        )
    if type(base) is Super:
        owner = base.instance.cls if type(base.instance) is Instance else None
        lineage = owner.lineage if owner and base.after in owner.lineage else base.after.lineage
        found = classes.lookup(lineage[lineage.index(base.after) + 1 :], name)
        return _from_class(frame, node, base.instance, found) if found else Method(base.instance, name)
    if type(base) is Const and type(base.value) is versions.Release:
        return base.value.field(name)
    if type(base) is Items and base.record and (member := _of_named_tuple(frame, node, base, name)):
        return member
    if name in ("element_spec", "structured_outputs", "output_shapes"):
        frame.run.facts.note_static_read()
    if type(base) is Traced:
        return base if name == "get_concrete_function" else UNKNOWN
    return Method(base, name) if type(base) in (Items, Table, Const, Python, Dataset) else UNKNOWN


_TELLING_METHODS = frozenset(
    (
        "append extend add get setdefault update pop items values numpy get_layer compile batch padded_batch "
        "ragged_batch prefetch interleave unbatch flat_map map shuffle cache repeat take run experimental_run_v2 "
        "experimental_distribute_dataset distribute_datasets_from_function bucket_by_sequence_length filter apply"
    ).split()
)
"""Methods whose names say enough to follow them on an unknown object."""


def _of_symbol(frame: Frame, base: Symbol, name: str) -> Value:
    if name == "__version__":
        return versions.of(frame, base)
    if len(base.path) > _LONGEST_SYMBOL:
        return UNKNOWN
    # Only at `tf.keras` does it depend on who asks whether this is Keras 2. Below that, the answer is inherited.
    path, is_inside_keras = f"{base.path}.{name}", base.name.startswith("keras")
    found = symbol(path, base.is_keras2) if is_inside_keras else imports.outside(frame, path)
    if found.name == "tf.version.VERSION":
        return versions.of(frame, base)
    if is_inside_keras or not found.name.startswith("keras"):
        base.members[name] = found
    return found


def _of_instance(frame: Frame, node: nodes.Node, base: Instance, name: str) -> Value:
    cls = base.cls
    if base.initialize and cls and type(classes.lookup(cls.lineage, name)) not in (Function, Traced):
        classes.ensure_initialized(frame.run, base)
    found = base.store.get(name)
    if found is None and cls and (found := classes.lookup(cls.lineage, name)):
        found = _from_class(frame, node, base, found)
    if found is not None:
        may_change = type(found) is Const and cls and any(name in it.module.index.reassigned for it in cls.lineage)
        return Either((found, UNKNOWN)) if may_change else found
    if name == "__class__" and cls:
        return cls
    if base.library is None:
        return kept_tensors.recall(frame, node, f".{name}", UNKNOWN)
    return _of_library(frame, node, base, name)


def _of_named_tuple(frame: Frame, node: nodes.Node, base: Items, name: str) -> Value | None:
    if name in base.fields and base.items:
        return base.items[base.fields.index(name)]
    cls = base.record and base.record.cls
    found = classes.lookup(cls.lineage, name) if cls else None
    return found and _from_class(frame, node, base, found)


def _from_class(frame: Frame, node: nodes.Node, instance: Value, found: Value) -> Value:
    if type(found) is Function and found.binding == "property":
        return calls.invoke(frame, node, Partial(found, (instance,)), [])
    return classes.bind(instance, imports.resolved(frame, found))


def _of_library(frame: Frame, node: nodes.Node, base: Value, name: str) -> Value:
    result = frame.run.models.attribute(frame, node, base, name) or UNKNOWN
    frame.run.facts.add(AttributeRead(frame, frame.context, frame.statement, frame.run.entry, node, base, name, result))
    return result


def write(frame: Frame, node: nodes.Node, base: Value, name: str, value: Value) -> None:
    run = frame.run
    for target in options(base):
        if type(target) is Instance:
            if run.graph_loops:
                graph_loops.note_overwrite(frame, node, target, target.store.get(name, UNKNOWN), value)
            run.write(target.store, name, value)
            if target.library:
                run.facts.add(
                    AttributeWrite(frame, frame.context, frame.statement, run.entry, node, target, name, value)
                )
        elif type(target) is Class:
            run.write(target.scope.store, name, value)
        elif type(target) is Symbol and symbols.loss_of(f"{target.path}.{name}"):
            run.patches[f"{target.name}.{name}"] = value
        elif type(target) is Unknown:
            kept_tensors.keep(frame, node, f".{name}", value)
