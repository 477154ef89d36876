"""What is known of a file path: how it ends, which other paths name the same file, and how to change its ending."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tfmigrate.analysis.domain import strings
from tfmigrate.analysis.domain.facts import Argument, Call, Facts, once
from tfmigrate.analysis.domain.state import Frame, Module
from tfmigrate.analysis.domain.values import Const, Python, Value, constant, options
from tfmigrate.fixes import edits
from tfmigrate.fixes.fix import Edit, Fix, Generality
from tfmigrate.fixes.text import source
from tfmigrate.lint import queries
from tfmigrate.lint.findings import Companion, site_link
from tfmigrate.syntax import nodes

H5 = (".h5", ".hdf5")
_ANY, _TEMPORARY = "\1", "\2"
_VARYING = re.compile(rf"(?:\{{[^{{}}]*\}}|[\d*?{_ANY}])+")
_MAKES_DIRECTORY = ("os.makedirs", "os.mkdir", "tf.io.gfile.makedirs", "tf.io.gfile.mkdir")
_TAKES_DIRECTORY = (*_MAKES_DIRECTORY, "os.listdir", "os.path.isdir", "shutil.rmtree", "shutil.copytree")
_TAKES_FILE = (
    *(f"os.{name}" for name in "path.exists path.isfile path.getsize path.getmtime remove unlink stat".split()),
    *("glob.glob", "glob.iglob", "h5py.File", "tf.io.gfile.exists", "tf.io.gfile.glob", "tf.io.gfile.remove"),
    *("shutil.copy", "shutil.copyfile", "shutil.move", "os.rename", "os.replace"),
)


class Path(NamedTuple):
    """A path that a call is given."""

    call: Call
    argument: Argument
    parts: tuple[Value, ...]
    text: str
    """With a control character for each part that is not constant."""

    @property
    def is_ending_known(self) -> bool:
        if self.text.endswith(_ANY):
            return False
        tail = self.text.rpartition(_ANY)[2]
        return _ANY not in self.text or not any(it.endswith(tail) and it != tail for it in (".keras", *H5))

    @property
    def is_named(self) -> bool:
        return self.is_ending_known and not self.key.startswith("*")

    @property
    def known_end(self) -> str:
        """All of it, or what follows the folder that is computed."""
        return (
            self.text
            if self.text.isprintable()
            else re.split(f"[{_ANY}{_TEMPORARY}]", self.text)[-1].lstrip("/") or "."
        )

    def ends_with(self, *endings: str) -> bool:
        return self.text.endswith(endings)

    @property
    def directory(self) -> str:
        return self.text.rstrip("/").rpartition("/")[0]

    @property
    def key(self) -> str:
        """The file's name, with a star for each number or field, so that a save and its load agree."""
        return _VARYING.sub("*", self.text.rstrip("/").rpartition("/")[2])

    def may_be(self, other: Path) -> bool:
        if self.key != other.key:
            return False
        mine, theirs = (_VARYING.sub("*", it.directory).removeprefix("./") for it in (self, other))
        return mine == theirs or any(_ANY in it.directory or _TEMPORARY in it.directory for it in (self, other))


def paths(call: Call, position: int, *keywords: str) -> Iterator[Path]:
    """Each path that the argument may be."""
    argument = call.argument(position, *keywords)
    for value in options(argument.value) if argument else ():
        assert argument is not None
        if type(value) is not Const or type(value.value) is str:
            parts = value.parts if type(value) is Python and value.parts else (value,)
            yield Path(call, argument, parts, "".join(map(_text_of, parts)))


def _text_of(part: Value) -> str:
    if part is strings.TEMPORARY_DIRECTORY or queries.library_of(part) == "tempfile.TemporaryDirectory":
        return _TEMPORARY
    if type(part) is Const:
        return str(part.value)
    is_number = all(
        (type(it) is Python and it.type in ("int", "float")) or type(constant(it)) in (int, float)
        for it in options(part)
    )
    return "0" if is_number else _ANY


def file_mentions(facts: Facts) -> Iterator[Path]:
    """Paths that the code tests, lists, copies or deletes as files."""
    for call in facts.calls_to(*_TAKES_FILE):
        yield from (path for path in paths(call, 0) if path.is_ending_known)


def file_tests(facts: Facts, frame: Frame, path: nodes.Node) -> Iterator[nodes.Node]:
    """Where a function tests or handles the file at this expression, or the index of a checkpoint there."""
    for call in facts.calls_to(*_TAKES_FILE):
        node = call.node_of(0)
        is_index = any(it.ends_with(".index") for it in paths(call, 0))
        parts = nodes.walk(node) if is_index else [node]
        if call.frame is frame and any(nodes.outline(it) == nodes.outline(path) for it in parts):
            yield node


def is_looked_into(facts: Facts, path: Path) -> bool:
    """Whether the code expects the files of a SavedModel under the path."""
    inside = (f"{path.text.rstrip('/')}/{name}" for name in ("saved_model.pb", "variables"))
    mentioned = [it.text for call in facts.calls_to(*_TAKES_FILE, *_TAKES_DIRECTORY) for it in paths(call, 0)]
    return any(text.startswith(name) for name in inside for text in mentioned)


def _is_part_of_more(module: Module, literal: nodes.Node) -> bool:
    """Whether the literal is assigned to a variable that is used otherwise than as a whole argument."""
    around = nodes.ancestors(module.tree, literal.start, literal.end)
    statement = next((it for it in reversed(around) if type(it) is nodes.Assign), None)
    if statement is None or type(target := statement.targets[0]) is not nodes.Name:
        return False
    scope = module.index.function_around(literal) or module.tree
    parents = map(module.index.parent, module.index.uses(target.id, scope))
    return not all(isinstance(it, nodes.Argument | nodes.Assign) for it in parents)


def _is_also_directory(facts: Facts, path: Path) -> bool:
    """Whether the literal that ends the path has uses in which another ending would be wrong."""
    last = path.parts[-1]
    return (last.node if type(last) is Const else None) in _literals_of_directories(facts)


@once
def _literals_of_directories(facts: Facts) -> set[nodes.Node | None]:
    found: set[nodes.Node | None] = set()
    for call in facts.of(Call):
        is_path_call = call.name.startswith(("os.", "pathlib.", "tf.io.gfile.", "builtins.open", "np.save"))
        for value in call.values:
            parts = value.parts if type(value) is Python else (value,)
            is_joined = call.name in ("os.path.join", "tf.io.gfile.join") and value is not call.values[-1]
            is_whole = is_joined or call.name in _TAKES_DIRECTORY or call.value(None, "name") is value
            found.update(it.node for it in (parts if is_whole else parts[:-1] * is_path_call) if type(it) is Const)
    return found


def with_ending(facts: Facts, path: Path, old: str, new: str) -> tuple[Edit, ...] | None:
    """Replace the ending `old`, which may be empty: in the literal that it comes from if that is safe."""
    last, node = path.parts[-1], path.argument.node
    old = old or path.text[len(path.text.rstrip("/")) :]
    if type(last) is Const and type(last.value) is str and last.module and type(last.node) is nodes.Literal:
        is_inside = node is not None and last.module is path.call.module and queries.covers(node, last.node)
        is_literal_end = last.value.endswith(old) and str(last.node.value).endswith(last.value)
        is_own = (
            is_inside or old in H5 or not (_is_part_of_more(last.module, last.node) or _is_also_directory(facts, path))
        )
        if is_literal_end and is_own and (change := edits.change_ending(last.module, last.node, old, new)):
            return (change,)
    if old or node is None:
        return None
    module, value = path.call.module, node.value
    new = f"/model{new}" if path.ends_with(_TEMPORARY) else new
    if type(value) is nodes.Text and (change := edits.change_ending(module, value, "", new)):
        return (change,)
    if name := nodes.dotted(value):
        return (edits.replace(module, value, f'f"{{{name}}}{new}"'),)
    is_text = edits.is_atom(value) and not any("Path" in word for word in module.index.words())
    return edits.surround(module, value, "" if is_text else "str(", ("" if is_text else ")") + f' + "{new}"')


def making_directory(facts: Facts, path: Path) -> tuple[Edit, ...]:
    """Create the path's directory first. TensorFlow's formats did so, and Keras's files do not."""
    call, node, directory = path.call, path.argument.node, path.directory
    if directory in ("", ".", "/tmp", _TEMPORARY) or node is None or not queries.is_repeatable(node.value):
        return ()
    made = {it.text.rstrip("/") for other in facts.calls_to(*_MAKES_DIRECTORY) for it in paths(other, 0)}
    if (directory in made and _ANY not in directory) or not queries.is_whole_statement(call):
        return ()
    os, text = edits.imported("os"), source(call.module, node.value)
    makers = [it for it in facts.calls_to(*_MAKES_DIRECTORY) if it.frame is call.frame]
    parents = [it for maker in makers for it in call.module.index.calls("dirname", within=maker.node)]
    if any(nodes.outline(given.value) == nodes.outline(node.value) for it in parents for given in it.arguments):
        return ()
    if type(node.value) is nodes.Literal:
        argument = edits.directory_of(call.module, node.value)
    elif type(node.value) is nodes.Name:
        argument = f"{os}.path.dirname({text})" + ' or "."' * _is_from_caller(path)
    else:
        is_joined = type(node.value) is nodes.Call and call.module.index.path_of(node.value.function).endswith(
            "path.join"
        )
        pieces = node.value.arguments if type(node.value) is nodes.Call and is_joined else ()
        is_plain = (
            len(pieces) == 2
            and not pieces[0].star
            and not any("/" in it for it in call.module.index.strings(pieces[1]).values())
        )
        argument = source(call.module, pieces[0]) if is_plain else f"{os}.path.dirname({text})"
    return (edits.insert_before(call.module, call.statement, f"{os}.makedirs({argument}, exist_ok=True)"),)


def _is_from_caller(path: Path) -> bool:
    function, node = path.call.frame.function, path.argument.node
    return bool(function and node and any(it.name == nodes.dotted(node.value) for it in function.node.parameters))


def split(call: Call, fix: Fix) -> tuple[Fix, list[Companion]]:
    """Hand a fix's edits to a companion where the call may run with several paths, each of which needs its own."""
    is_called = call.frame.function is not None and call.frame.function is not call.entry
    if not is_called and all(len(options(value)) == 1 for value in call.values):
        return fix, []
    link = site_link(call.module.path, (call.node.start, call.node.end))
    return Fix(fix.title, (), fix.caveat, fix.is_unsafe, generality=Generality.WIDE), [Companion(link, fix.edits)]
