"""Make a map see single elements, leaving a pipeline's order, batches and other users as they are."""

from __future__ import annotations

from tfmigrate.analysis.domain.facts import Call, Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import FALSE, Dataset, is_none, tensors_in
from tfmigrate.fixes import edits, moves
from tfmigrate.fixes.fix import Edit, Fix, Generality
from tfmigrate.fixes.text import gap_before, has_backslash, has_comment, has_own_lines, source, starts_line
from tfmigrate.syntax import nodes

from ..shared.graph_code import enclosing_function, uses_of

# These do not look at the elements, so a map may come before them or after.
_BLIND = ("shuffle", "prefetch", "repeat", "take", "skip", "shard", "with_options", "cache")
# After these, a short batch can still only be the last one.
_KEEP_ORDER = ("prefetch", "take", "skip", "shard", "with_options", "cache", "filter", "map")


def method_part(step: Call) -> nodes.Node:
    """`map(...)` without what it is called on."""
    syntax = step.syntax
    if syntax and type(syntax.function) is nodes.Attribute:
        return nodes.Node(syntax.function.end - len(syntax.function.name), syntax.end)
    return step.node


def _link(step: Call) -> nodes.Node:
    """`.map(...)`, with its dot."""
    assert step.syntax is not None
    return moves.link_of(step.module, step.syntax)


def _subject(step: Call) -> nodes.Node | None:
    return step.syntax.function.base if step.syntax and type(step.syntax.function) is nodes.Attribute else None


def map_elements(facts: Facts, step: Call, dataset: Dataset, batch: Call, is_random: bool) -> Fix | None:
    between: list[Call] = []
    link: Dataset | None = dataset
    while link and link.step and link.step is not batch:
        between.insert(0, link.step)
        link = link.previous
    if any(it.method != getattr(it.syntax and it.syntax.function, "name", "") for it in (batch, *between)):
        link = None  # it stands for an `apply`, or for a reader
    if not _subject(step) or not all(tensor.batched_by for tensor in tensors_in(dataset.element)):
        return None
    is_chain = link is not None and link.step is batch and batch.syntax is not None and not batch.is_open
    is_chain = is_chain and batch.method in ("batch", "padded_batch", "ragged_batch")
    is_plain = is_chain and (
        batch.method != "padded_batch"
        or all(is_none(batch.value(position, name)) for position, name in ((1, "padded_shapes"), (2, "padding_values")))
    )
    # A cache would keep one draw, and a cache file would hold other data.
    may_cross = all(
        it.method in _BLIND and not (it.method == "cache" and (is_random or it.arguments)) for it in between
    )
    moved = _move_up([batch, *between, step]) if is_plain and may_cross else None
    if moved:
        return Fix("map before batching", tuple(moved))
    return (is_chain and _rebatch(step, batch, between)) or _within_batches(step)


def _move_up(steps: list[Call]) -> list[Edit] | None:
    batch, step = steps[0], steps[-1]
    module, statement = step.module, step.statement
    if any(it.frame is not step.frame or not _subject(it) for it in steps):
        return None
    if not all(_feeds_only(earlier, later) for earlier, later in zip(steps, steps[1:], strict=False)):
        return None
    assert step.syntax is not None
    needed = {it.id for argument in step.syntax.arguments for it in nodes.walk(argument) if type(it) is nodes.Name}
    if step.statement is not batch.statement and needed & _bound_between(
        step, batch.statement.start, step.statement.start
    ):
        return None

    before = _link(batch).start
    if not _is_own_statement(step):
        return moves.move_link(module, statement, step.syntax, before)
    if (
        _is_own_statement(batch)
        and nodes.outline(_subject(step)) == nodes.outline(_subject(batch))
        and starts_line(module, batch.statement.start)
        and has_own_lines(module, statement)
    ):
        return moves.move_lines(module, statement, batch.statement.start)
    return [edits.insert(module, before, source(module, _link(step))), edits.remove_statement(module, statement)]


def _is_own_statement(step: Call) -> bool:
    """Whether it is `name = name.step(...)`."""
    statement, subject = step.statement, _subject(step)
    if type(statement) is not nodes.Assign or statement.value is not step.node or type(subject) is not nodes.Name:
        return False
    return [nodes.dotted(target) for target in statement.targets] == [subject.id]


def _feeds_only(earlier: Call, later: Call) -> bool:
    """Whether the later step is the only user of the earlier one's dataset, and runs whenever that does."""
    subject, first, second = _subject(later), earlier.statement, later.statement
    if subject is earlier.node:
        return _is_unconditional(later)
    if type(subject) is not nodes.Name or type(first) is not nodes.Assign or first.value is not earlier.node:
        return False
    if [nodes.dotted(target) for target in first.targets] != [subject.id] or not _is_unconditional(later):
        return False
    scope = enclosing_function(later)
    paths = [nodes.ancestors(scope, it.start, it.end) for it in (first, second)]
    blocks = [
        path[path.index(it) - 1] if it in path[1:] else None for path, it in zip(paths, (first, second), strict=True)
    ]
    if blocks[0] is None or blocks[0] is not blocks[1]:
        return False
    is_rebound = type(second) is nodes.Assign and subject.id in map(nodes.dotted, second.targets)
    # A module's variable may be imported, so it must not keep the changed dataset.
    if not is_rebound and type(scope) is nodes.Tree:
        return False
    for node, *outer in uses_of(later, subject.id):
        is_nested = any(
            type(it) is nodes.Function and it is not scope and subject.id not in [p.name for p in it.parameters]
            for it in outer
        )
        is_later = first.end <= node.start and (node.start < second.end or not is_rebound)
        is_target = is_rebound and type(second) is nodes.Assign and node in second.targets
        if node is not subject and not is_target and (is_later or is_nested):
            return False
    return True


def _is_unconditional(step: Call) -> bool:
    path = nodes.ancestors(step.statement, step.node.start, step.node.end)
    return not any(isinstance(it, nodes.Conditional | nodes.Comprehension) for it in path)


def _bound_between(step: Call, start: int, end: int) -> set[str]:
    """The names that the statements in a stretch of the same function may bind or change."""
    between = [node for node in nodes.walk(enclosing_function(step)) if start <= node.start < end]
    targets = [target for node in between for target in getattr(node, "targets", ()) if target]
    changed = {it.id for target in targets for it in nodes.walk(target) if type(it) is nodes.Name}
    return changed.union(*[nodes.names_bound_by(node) for node in between if type(node) is not nodes.Parameter])


def _rebatch(step: Call, batch: Call, between: list[Call]) -> Fix | None:
    """`unbatch().map().batch()`, where that gives back the same batches."""
    drop = batch.argument(3 if batch.method == "padded_batch" else 1, "drop_remainder")
    drops = truth(drop.value if drop else FALSE)
    size = batch.argument(0, "batch_size")
    if batch.frame is not step.frame or batch.method == "ragged_batch" or not size or not size.node:
        return None
    if not drops and not all(it.method in _KEEP_ORDER for it in between):
        return None
    repeated = [it.node.value for it in (size, drop) if it and it.node]
    needed = {it.id for node in repeated for it in nodes.walk(node) if type(it) is nodes.Name}
    # Steps in a branch may or may not have run, and the batch with them.
    is_straight = all(_depth(it) <= _depth(step) for it in (batch, *between))
    if (
        not is_straight
        or not all(map(edits.is_pure, repeated))
        or needed & _bound_between(step, batch.statement.start, step.statement.start)
    ):
        return None
    arguments = ", drop_remainder=".join(source(step.module, it) for it in repeated)
    link = _link(step)
    gap = "" if has_backslash(step.module, step.statement) else gap_before(step.module, link.start, "")
    changes = edits.surround(step.module, link, f".unbatch(){gap}", f"{gap}.batch({arguments})")
    return Fix("unbatch, map and batch again", changes, generality=Generality.WIDE)


def _depth(step: Call) -> int:
    path = nodes.ancestors(enclosing_function(step), step.node.start, step.node.end)
    return sum(isinstance(node, nodes.If | nodes.Loop | nodes.Try | nodes.Conditional) for node in path)


def _within_batches(step: Call) -> Fix | None:
    syntax, subject = step.syntax, _subject(step)
    if (
        not syntax
        or not subject
        or len(step.positional) != 1
        or has_comment(step.module, nodes.Node(subject.end, syntax.opening))
    ):
        return None
    end = subject.end if subject.start == syntax.start else _link(step).start
    changes = (
        edits.insert(step.module, syntax.start, f"{edits.support('map_within_batches')}("),
        edits.replace_between(step.module, end, syntax.opening + 1, ", "),
    )
    return Fix("map over the elements of each batch", changes, generality=Generality.WIDER)
