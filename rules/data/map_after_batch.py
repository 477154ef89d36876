"""A function that decodes one element is mapped over batches.

Ops such as `tf.io.decode_jpeg`, `tf.io.read_file` and `tf.io.parse_single_example` take one string. After `batch`,
even `batch(1)`, they get a vector of them, and fail.

The fix moves the map ahead of the batch. Where that would change other steps, or other users of the batched dataset,
it unbatches, maps and batches again, keeping the same batches. If the function itself works across the batch, only the
decoder is wrapped in `tf.map_fn`; where it may mean either, as with `tf.roll` on axis 0, the fix is unsafe.
Decoded elements of uneven size cannot be batched as they are; that fails loudly, and
calls for `padded_batch` or `ragged_batch`.

## Example

```python
import tensorflow as tf

files = tf.data.Dataset.list_files("*.txt")
texts = files.batch(8).map(tf.io.read_file)
```

## Fixed

```python
import tensorflow as tf

files = tf.data.Dataset.list_files("*.txt")
texts = files.map(tf.io.read_file).batch(8)
```
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from tfmigrate.analysis.domain import tensors
from tfmigrate.analysis.domain.facts import Argument, Call, Facts
from tfmigrate.analysis.domain.naming import display_name
from tfmigrate.analysis.domain.values import Dataset, Symbol, Tensor, constant, tensors_in
from tfmigrate.fixes import edits
from tfmigrate.fixes.edits import TF
from tfmigrate.fixes.fix import Fix, Generality
from tfmigrate.fixes.text import source
from tfmigrate.knowledge import tables
from tfmigrate.lint.findings import Companion, Finding, finding, veto
from tfmigrate.lint.registry import rule

from . import _pipeline_repairs

_UNEVEN = "If the decoded elements differ in size, batching them fails: use padded_batch or ragged_batch."


@rule(
    "TFM301",
    "map-after-batch",
    keras=(2, 3),
    raises=[ValueError],
    errors=[
        r"Shape must be rank 0 but is rank 1 for .*(Decode|ReadFile|ExtractJpeg|Substr)",
        "Input serialized must be a scalar",
        "`serialized` to be a scalar",
    ],
)
def check(facts: Facts) -> Iterator[Finding | Companion]:
    on_batches: defaultdict[Call, list[Call]] = defaultdict(list)
    on_elements: list[Call] = []
    for decoder in facts.calls_to(*tables.ops().scalar_only):
        step, given = decoder.context.mapped_by, _input(decoder)
        if step and given and type(given.value) is Tensor:
            if given.value.batched_by and given.value.rank != 0:
                on_batches[step].append(decoder)
            elif type(step.receiver) is Dataset and step.receiver.step and not step.receiver.is_likely:
                on_elements.append(step)
    for step, decoders in on_batches.items():
        first, tensor = decoders[0], _batch(decoders[0])
        assert type(first.callee) is Symbol and tensor.batched_by is not None
        batch, name = tensor.batched_by, display_name(first.callee)
        # Where only some paths batch the dataset, they may be just those that do not reach the map.
        is_on_some_paths = any(
            other is not step and other.node is step.node and other.frame is step.frame for other in on_elements
        )
        fix = None if is_on_some_paths else _fix(facts, step, batch, decoders)
        is_uneven = (
            bool(fix and fix.generality < Generality.WIDEST)
            and _may_be_uneven(step)
            and constant(batch.value(0, "batch_size")) != 1
            and batch.method == "batch"
        )
        yield finding(
            step,
            f"this function gets whole batches, but {name} takes one element",
            at=_pipeline_repairs.method_part(step),
            evidence=[
                first.frame.trail(
                    first.node, f"{name} is given the batch", batch.frame.trail(batch.node, "the dataset is batched")
                )
            ],
            is_certain=first.context.is_certain and not is_on_some_paths,
            rests_on_guess=is_on_some_paths,
            fix=replace(fix, caveat=_UNEVEN) if fix and is_uneven and not fix.caveat else fix,
            advice="map before batching, or wrap the decoder in tf.map_fn",
        )
    for step in on_elements:
        if step not in on_batches:
            yield veto(
                step, "the same map also gets datasets that are not batched", _pipeline_repairs.method_part(step)
            )


def _input(decoder: Call) -> Argument | None:
    return decoder.argument(0, tables.ops().scalar_only[decoder.name].parameter)


def _batch(decoder: Call) -> Tensor:
    given = _input(decoder)
    assert given is not None and type(given.value) is Tensor
    return given.value


def _may_be_uneven(step: Call) -> bool:
    element = step.result.element if type(step.result) is Dataset else None
    return element is None or any(
        tensor.shape.static is not True and tensor.layout == "dense" for tensor in tensors_in(element)
    )


def _fix(facts: Facts, step: Call, batch: Call, decoders: list[Call]) -> Fix | None:
    if step.method != "map" or not step.syntax or type(step.receiver) is not Dataset:
        return None
    inside = list(facts.where(Call, "context.mapped_by", step))
    signs = {_batch_work(call, decoders) for call in inside}
    if step in facts.using_batch_axis or True in signs:
        return _around_decoders(facts, step, inside, decoders)
    is_random = any(".random" in call.name for call in inside)
    fix = _pipeline_repairs.map_elements(facts, step, step.receiver, batch, is_random)
    if fix and None in signs:
        return replace(
            fix, is_unsafe=True, caveat="What it does along axis 0 will work within each element, not across the batch."
        )
    return fix or _around_decoders(facts, step, inside, decoders)


def _batch_work(call: Call, decoders: list[Call]) -> bool | None:
    """Whether the op works across the batch; None where it would make as much sense on one element."""
    operand = call.first()
    is_decoded = type(operand) is Tensor and not operand.marks.isdisjoint(decoders)
    if type(operand) is not Tensor or not (is_decoded or operand.batched_by):
        return False
    is_reduction = call.name in tables.ops().reductions or call.name in ("tf.random.shuffle", "tf.nn.moments")
    position = 1 if call.name in tables.ops().reductions else tables.ops().axis_positions.get(call.name)
    axes = 0 if call.name == "tf.random.shuffle" else constant(call.value(position, "axis")) if position else None
    axes = [axis for axis in (axes if isinstance(axes, list | tuple) else [axes]) if type(axis) is int]
    # A decoded value has one element's shape already. An axis that one element lacks can only be meant for a batch.
    rank = None if operand.rank is None else operand.rank - bool(operand.batched_by)
    if rank is not None and any(axis >= rank for axis in axes):
        return True
    is_uneven = any(type(mark) is Call and mark.name.endswith("VarLenFeature") for mark in operand.marks)
    if axes != [0] or is_uneven:
        return False
    return True if is_decoded and is_reduction else None


def _around_decoders(facts: Facts, step: Call, inside: list[Call], decoders: list[Call]) -> Fix | None:
    scalar_only = tables.ops().scalar_only
    chained = [
        call
        for call in inside
        if call.name in scalar_only
        and (given := _input(call))
        and type(given.value) is Tensor
        and not given.value.marks.isdisjoint(decoders)
    ]
    changes = []
    for decoder in dict.fromkeys([*decoders, *chained]):
        syntax, given, module = decoder.syntax, _input(decoder), decoder.module
        is_shared = any(
            other.node is decoder.node and other.context.mapped_by is not step and other.entry is None
            for other in facts.calls_to(decoder.name)
        )
        if not syntax or not given or not given.node or is_shared:
            return None
        if decoder.name == "tf.io.parse_single_example":
            changes.append(edits.replace(module, syntax.function, f"{TF}.io.parse_example"))
            continue
        dtype = tensors.dtype_of(decoder.result)
        if dtype is None or given is not decoder.arguments[0]:
            return None
        item = edits.fresh_name(module, "item")
        rest = "".join(f", {source(decoder.module, argument)}" for argument in syntax.arguments[1:])
        function = (
            f"lambda {item}: {source(decoder.module, syntax.function)}({item}{rest})"
            if rest
            else source(decoder.module, syntax.function)
        )
        changes.append(edits.replace_between(module, syntax.start, given.node.value.start, f"{TF}.map_fn({function}, "))
        changes.append(
            edits.replace_between(module, given.node.value.end, syntax.end, f", fn_output_signature={TF}.{dtype})")
        )
    return Fix("decode each element of the batch with tf.map_fn", tuple(changes), generality=Generality.WIDEST)
