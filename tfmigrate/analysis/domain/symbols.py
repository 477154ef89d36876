"""Which names Keras 3 has, and where those of Keras 2 went."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from tfmigrate.analysis.domain.values import Symbol
from tfmigrate.knowledge import tables

KERAS, TF_KERAS, BUNDLED = "keras", "tensorflow.keras", "tensorflow.python.keras"
_PATH = re.compile(
    r"(?:(?P<bundled>tensorflow\.python\.keras)"
    r"|(?P<compat>tensorflow\.compat\.v[12]\.keras)"
    r"|(?P<tf>tensorflow\.keras|keras\._tf_keras\.keras"
    r"|tensorflow(?:\.compat\.v2)?(?=\.(?:losses|metrics|optimizers|initializers)\b))"
    r"|(?P<old_tf>keras\.api\._v[12]\.keras)|(?P<api>keras\.api)|(?P<src>keras\.src)|(?P<keras>keras))"
    r"(?:\.(?P<rest>.+))?"
)


class Loss(NamedTuple):
    """A path that fails on Keras 3."""

    name: str
    """Relative to the root of Keras."""
    successor: str | None
    """A path to the same thing that works on Keras 2.15 and 3."""


@cache
def _members(root: str, namespace: str) -> frozenset[str]:
    public = tables.keras_public()
    own = public.keras_only if root == KERAS else public.tf_only
    return frozenset((*public.both.get(namespace, ()), *own.get(namespace, ())))


def _absent_part(root: str, name: str) -> str | None:
    """The shortest beginning of a dotted name that Keras 3 lacks. Attributes of its classes are not known."""
    namespace = ""
    for part in name.split(".") if name else ():
        members = _members(root, namespace)
        if not members:
            return None
        namespace = _dotted(namespace, part)
        if part not in members and (not part.startswith("__") or part == "__internal__"):
            return namespace
    return None


def _dotted(*parts: str) -> str:
    return ".".join(part for part in parts if part)


def _public(root: str, name: str) -> str | None:
    """The path of a public name of Keras 2.15, under the same root if possible."""
    absent = _absent_part(root, name)
    if absent is None:
        return _dotted(root, name)
    parts = name.split(".")
    for count in range(len(parts), 0, -1):
        if moved := tables.keras_public().changes.moved.get(_dotted(root, *parts[:count])):
            return _dotted(moved, *parts[count:]) if is_present(_dotted(moved, *parts[count:])) else None
    return _dotted(TF_KERAS, name) if _absent_part(TF_KERAS, name) is None else None


def is_present(path: str) -> bool:
    """Whether Keras 3 has this path under `keras` or `tensorflow.keras`."""
    root = TF_KERAS if path.startswith(TF_KERAS) else KERAS
    return _absent_part(root, path[len(root) + 1 :]) is None


def is_namespace(path: str) -> bool:
    root = TF_KERAS if path.startswith(TF_KERAS) else KERAS
    return bool(_members(root, path[len(root) + 1 :]))


def _is_old_module(name: str) -> bool:
    return (
        name in tables.keras_successors().modules
        or name in tables.keras_private().modules.keras2
        or (name.endswith(("experimental", "preprocessing")) and name in tables.keras_public().changes.removed)
    )


def is_private(name: str) -> bool:
    """Whether a name leads through a module that Keras 2.15 has only under `keras.src`, or not at all."""
    parts, public = name.split("."), tables.keras_public()
    beginnings = (".".join(parts[:count]) for count in range(1, len(parts) + 1))
    return any(_is_old_module(it) and not public.names_in(it) and it not in public.changes.removed for it in beginnings)


def _successor(root: str, name: str) -> str | None:
    """Find a name by leaving out the private modules on its path: `layers.core.dense.Dense` is `layers.Dense`."""
    if found := _public(root, name):
        return found
    parts, successors = name.split("."), tables.keras_successors()
    count = next((index for index, part in enumerate(parts) if part[0].isupper()), len(parts) - 1)
    modules, member, attributes = parts[:count], parts[count], parts[count + 1 :]
    home = successors.modules.get(parts[0], parts[0])
    is_module = _is_old_module(name) and not (len(parts) > 2 and _public(root, _dotted(home, member)))
    if is_module:
        return _public(root, successors.modules.get(name) or home) if name.count(".") or home != name else None
    candidates = [
        *(_dotted(*modules[:length], member) for length in range(len(modules) - 1, 0, -1)),
        successors.equivalents.get(f"{parts[0]}.{member}") or successors.equivalents.get(f"{home}.{member}"),
        tables.keras_private().names.exported.get(f"{parts[0]}.{member}"),
        f"{home}.{member}" if modules else None,
        f"utils.{member}" if parts[0] in ("engine", "preprocessing") else None,
    ]
    for candidate in filter(None, candidates):
        # A namespace that ends early, such as the function in `layers.dot.Dot`, vouches for nothing under it.
        if (found := _public(root, candidate)) and is_namespace(found.rpartition(".")[0]):
            return _dotted(found, *attributes)
    return None


def bundled_helper(name: str) -> str | None:
    """The copy that TensorFlow still ships of a private utility of Keras 2."""
    parts = name.split(".")
    is_helper = len(parts) == 3 and parts[1] in tables.keras_successors().bundled.helpers
    return f"{BUNDLED}.{name}" if is_helper and name in tables.keras_private().names.bundled else None


def advice_for(name: str) -> str | None:
    parts = name.split(".")
    spellings = (name, f"{parts[0]}.{parts[-1]}")
    advice = tables.keras_successors().advice
    return next((text for key, text in advice.items() if any(it.startswith(key) for it in spellings)), None)


def _was_there(name: str, absent: str) -> bool:
    """Whether Keras 2 had it. Other unknown names may be those of a Keras newer than the tables."""
    return (
        absent in tables.keras_public().changes.removed
        or not all(_absent_part(root, absent) for root in (KERAS, TF_KERAS))
        or _is_old_module(absent)
        or advice_for(name) is not None
        or name in tables.keras_successors().ports
    )


def _fails_in_source(name: str) -> bool:
    """Whether a path under `keras.src` is one of Keras 2's that Keras 3 lacks."""
    parts = name.split(".")
    beginnings = {".".join(parts[:count]) for count in range(1, len(parts) + 1)}
    is_backend_function = len(parts) == 2 and parts[0] == "backend" and _absent_part(KERAS, name) is not None
    return bool(
        beginnings & tables.keras_private().modules.gone or beginnings & tables.keras_private().names.lost
    ) and (parts[0] != "backend" or is_backend_function)


def _fails_in_bundle(name: str) -> bool:
    parts = name.split(".")
    if parts[0] not in tables.keras_successors().bundled.working:
        return True
    return len(parts) > 2 and parts[0] == "utils" and ".".join(parts[:2]) not in tables.keras_private().modules.bundled


@cache
def loss_of(path: str, is_imported: bool = False) -> Loss | None:
    """How a `Symbol.path` fails on Keras 3, if it is known to. Some fail only in an import, or only outside one."""
    found = _PATH.fullmatch(path)
    if found is None:
        return None
    name = found["rest"] or ""
    root = KERAS if found["keras"] or found["src"] or found["api"] else TF_KERAS
    if found["src"]:
        fails = _fails_in_source(name)
    elif found["bundled"]:
        fails = _fails_in_bundle(name)
    elif found["old_tf"] or found["api"] or (found["compat"] and is_imported and name):
        fails = True
    elif absent := _absent_part(root, name):
        is_importable = is_imported and found["tf"] and absent in tables.keras_public().changes.import_only
        fails = not is_importable and (_was_there(name, absent) or _successor(root, name) is not None)
    else:
        # Keras 3 has a namespace of that name, with other contents.
        fails = name.startswith("wrappers.scikit_learn")
    if not fails:
        return None
    public_name = tables.keras_private().names.exported.get(name, name) if found["src"] else name
    return Loss(name, _successor(root, public_name))


def is_missing(path: str) -> bool:
    """Whether importing this `Symbol.path` is known to fail on Keras 3."""
    if path.startswith(BUNDLED):
        return False  # it imports, though its models do not work
    return path.startswith("tensorflow_addons") or loss_of(path, True) is not None


@cache
def exports(namespace: str, name: str) -> bool:
    """Whether `from namespace import *` binds the name. The namespace is a `Symbol.name`, such as `keras.layers`."""
    if namespace.partition(".")[0] != "keras":
        return False
    inside = namespace[len("keras.") :]
    if any(name in _members(root, inside) for root in (KERAS, TF_KERAS)):
        return True
    if _members(TF_KERAS, inside):
        return _dotted(inside, name) in tables.keras_public().changes.removed
    lost = loss_of(f"{namespace}.{name}")
    return bool(lost and lost.successor and not is_namespace(lost.successor))


def has_attribute(owner: Symbol, name: str) -> bool | None:
    """What `hasattr` says of a Keras or TensorFlow symbol, or None if that is not known."""
    found = _PATH.fullmatch(owner.path)
    if owner.name == "keras" and name in tables.keras_public().changes.added:
        return not owner.is_keras2
    if owner.is_keras2 or not found or not (found["keras"] or found["tf"]):
        return None
    if name in _members(KERAS if found["keras"] else TF_KERAS, found["rest"] or ""):
        return True
    return False if loss_of(f"{owner.path}.{name}") and not loss_of(owner.path) else None
