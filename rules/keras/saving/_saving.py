"""The calls that write and read models and weights."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tfmigrate.analysis.domain.facts import Argument, Facts
from tfmigrate.analysis.domain.truth import truth
from tfmigrate.analysis.domain.values import FALSE, Value, constant
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit
from tfmigrate.fixes.text import owner_of
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, site_link
from tfmigrate.syntax import nodes

from . import _paths
from ._paths import Path

_SAVE_MODEL = ("keras.models.save_model", "keras.saving.save_model")
_LOAD_MODEL = ("keras.models.load_model", "keras.saving.load_model")
_SERVING = ("tf.saved_model.load", "tf.lite.TFLiteConverter.from_saved_model", "keras.layers.TFSMLayer")


class Save(NamedTuple):
    path: Path
    model: Value | None
    format: Argument | None
    is_checkpoint: bool = False

    @property
    def format_name(self) -> object:
        return constant(self.format.value) if self.format else None

    def without_format(self) -> list[Edit]:
        call, node = self.path.call, self.format.node if self.format else None
        return edits.remove_arguments(call.module, call.syntax, [node]) if call.syntax and node else []


def _checkpoints(facts: Facts, weights_only: bool) -> Iterator[Save]:
    for _, call in queries.functions(facts, "keras.callbacks.ModelCheckpoint"):
        given = call.value(4, "save_weights_only")
        if (given or not call.is_open) and truth(given or FALSE) is weights_only:
            created = getattr(call.receiver, "created", None)
            argument = call.argument(0, "filepath")
            site = created if created and argument and not argument.node and created.argument(0, "filepath") else call
            yield from (Save(path, None, None, True) for path in _paths.paths(site, 0, "filepath"))


def of_models(facts: Facts) -> Iterator[Save]:
    for call in queries.methods(facts, "save", on=("model",)):
        for path in _paths.paths(call, 0, "filepath"):
            yield Save(path, call.receiver, call.argument(None, "save_format"))
    for _, call in queries.functions(facts, *_SAVE_MODEL):
        for path in _paths.paths(call, 1, "filepath"):
            yield Save(path, call.value(0, "model"), call.argument(None, "save_format"))
    yield from _checkpoints(facts, weights_only=False)


def of_weights(facts: Facts) -> Iterator[Save]:
    for call in queries.model_methods(facts, "save_weights"):
        for path in _paths.paths(call, 0, "filepath"):
            yield Save(path, call.receiver, call.argument(2, "save_format"))
    yield from _checkpoints(facts, weights_only=True)


def model_loads(facts: Facts) -> Iterator[Path]:
    for _, call in queries.functions(facts, *_LOAD_MODEL):
        yield from _paths.paths(call, 0, "filepath")


def weight_loads(facts: Facts) -> Iterator[Path]:
    for call in queries.model_methods(facts, "load_weights"):
        yield from _paths.paths(call, 0, "filepath")


def serving_loads(facts: Facts) -> Iterator[Path]:
    """Where a SavedModel directory is read by something other than Keras."""
    for call in facts.calls_to(*_SERVING):
        yield from _paths.paths(call, 0, "export_dir", "saved_model_dir", "filepath")


def following(facts: Facts, path: Path, saves: list[Save], old: str, new: str) -> Iterator[Companion]:
    """Rename a path that is read, if a save of that name is renamed; here or in any other file."""
    namesakes = [save.path for save in saves if save.path.key == path.key]
    sources = [other.call for other in namesakes if path.may_be(other)]
    if sources or not namesakes:
        # A save that runs with several paths is linked by only one of their keys.
        for link in {path.key, *(site_link(it.module.path, (it.node.start, it.node.end)) for it in sources)}:
            yield _renaming(facts, path, link, old, new)


def _renaming(facts: Facts, path: Path, link: str, old: str, new: str) -> Companion:
    call, changes = path.call, _paths.with_ending(facts, path, old, new)
    if changes is None and new == ".weights.h5" and path.argument.node and "*" not in path.text:
        changes = edits.wrap(call.module, path.argument.node.value, "saved_file")
    if by_name := call.argument(None, "by_name"):
        if truth(by_name.value) is not False or not by_name.node or not call.syntax:
            return Companion(link, None, "the file is loaded with by_name, which the new format does not support")
        changes = changes and (*changes, *edits.remove_arguments(call.module, call.syntax, [by_name.node]))
    if changes and call.method == "load_weights":
        status = call.module.index.parent(call.node)  # `.expect_partial()` and the like
        if type(status) is nodes.Attribute and (asserted := call.module.index.call_of(status)):
            changes = (
                *changes,
                edits.replace_between(call.module, owner_of(call.module, status).end, asserted.end, ""),
            )
        elif not queries.is_whole_statement(call):
            changes = (*changes, *edits.as_function(call.module, call.callee_node, edits.support("load_weights")))
    return Companion(link, changes, "" if changes else "the path at which the file is read cannot be edited")
