"""Give every spelling of an outside symbol one name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from tfmigrate.analysis.domain.values import Role, Symbol
from tfmigrate.knowledge import tables

_KERAS = re.compile(
    r"(?:tensorflow(?:\._api\.v2)?(?:\.v2|\.compat\.v[12]|\.python)*\.keras|tf_keras|keras)"
    r"(?:\.api\._v[12]\.keras|\._tf_keras\.keras|\.api|\.src)?(?=\.|$)"
)
_KERAS_SHORTCUT = re.compile(r"tensorflow(?:\.compat\.v2)?(?=\.(?:losses|metrics|optimizers|initializers)\b)")
_TENSORFLOW = re.compile(r"tensorflow(?:\.compat\.v[12])*(?=\.|$)")
_INTERNAL_OP = re.compile(r"tensorflow\.python\.ops\.(?:gen_)?(\w+?)(?:_ops|_impl|_ops_impl|_ops_stack)\.(\w+)")
_ROOTS = {"numpy": "np", "tensorflow_addons": "tfa", "tensorflow_datasets": "tfds"}

OPERATOR_FUNCTIONS = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow", "@": "matmul"},
    **{"&": "and_", "|": "or_", "^": "xor", "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"},
}
"""Each operator's function in the `operator` module."""
WITH_WEIGHTS = tuple(
    f"keras.layers.{name}"
    for name in "Dense EinsumDense Conv DepthwiseConv SeparableConv Embedding LSTM GRU SimpleRNN BatchNormalization"
    " LayerNormalization GroupNormalization MultiHeadAttention PReLU".split()
)
"""How the names of the layers with weights begin."""

WITH_KERAS2_ONLY = ("tf.layers.", "tf.nn.rnn_cell.")
"""The parts of `tf.compat.v1` that are made of Keras 2."""

SUPPORT_MODULE = "op_layers"
SUPPORT_MAKER = f"define_{SUPPORT_MODULE}"
"""The function that holds the support code in a file which must run alone."""
SUPPORT = f"{SUPPORT_MODULE}."
"""How the names of the support code begin that the analysis has models of."""
RESTORED_OPTIMIZERS = "keras.optimizers.restored"
"""The name of the support code's optimizers, which are Keras's for most rules."""
_RESTORED = re.compile(rf"{SUPPORT_MODULE}\.(?:legacy_optimizers|(?=Keras2Optimizer))\.?")


CONTRACT, ATTENTION_BASE = "AsInKeras2", "MultiHeadAttentionBase"
"""The support code's bases for the project's layers."""
_STANDING_FOR = {
    f"{SUPPORT}load_model": "keras.models.load_model",
    f"{SUPPORT}placeholder": "keras.KerasTensor",
    f"{SUPPORT}{ATTENTION_BASE}": "keras.layers.MultiHeadAttention",
}
_PORT = re.compile(rf"{SUPPORT_MODULE}\.Keras2(\w+)")


def is_port(cls: Symbol) -> bool:
    """Whether it is support code that the analysis knows by the name of what it stands for."""
    return cls.path.startswith(SUPPORT)


def is_support_module(dotted: str) -> bool:
    return SUPPORT_MODULE in dotted and bool(re.fullmatch(rf"(.*\.)?{SUPPORT_MODULE}(_\d+|_converted)?", dotted))


@cache
def symbol(path: str, keras_is_2: bool = False, tf_keras_is_2: bool = False) -> Symbol:
    if found := _KERAS.match(path):
        is_keras2 = keras_is_2 or path.startswith("tf_keras") or (tf_keras_is_2 and path.startswith("tensorflow"))
        return Symbol(path, _keras_name(path[found.end() :]), is_keras2)
    if found := _KERAS_SHORTCUT.match(path):
        return Symbol(path, _keras_name(path[found.end() :]), keras_is_2 or tf_keras_is_2)
    if found := _RESTORED.match(path):
        return Symbol(path, f"{RESTORED_OPTIMIZERS}.{path[found.end() :]}".rstrip("."), keras_is_2)
    if path.startswith(SUPPORT) and (piece := path[len(SUPPORT) :]) in tables.addons().ports["optimizers"]:
        if piece[0].isupper() and not piece.endswith(("Rate", "Extension")):
            return Symbol(path, f"{RESTORED_OPTIMIZERS}.{piece}", keras_is_2)
    if path in _STANDING_FOR:
        return Symbol(path, _STANDING_FOR[path], keras_is_2)
    if found := _PORT.fullmatch(path):
        for home in ("layers", "metrics", "callbacks"):
            if found[1] in tables.keras_public().names_in(home):
                return Symbol(path, f"keras.{home}.{found[1]}", keras_is_2)
    if found := _INTERNAL_OP.fullmatch(path):
        namespace = tables.ops().internal_modules.get(found[1])
        return Symbol(path, _tensorflow_name(f"{namespace}.{found[2]}") if namespace else path)
    if found := _TENSORFLOW.match(path):
        return Symbol(path, _tensorflow_name("tf" + path[found.end() :]))
    root, dot, rest = path.partition(".")
    return Symbol(path, _ROOTS.get(root, root) + dot + rest, legacy_library_of(path) is not None)


def _legacy_role(path: str) -> Role | None:
    root, _, rest = path.partition(".")
    library = tables.legacy_libraries().get(root)
    return next((role for it, role in library.objects.items() if re.fullmatch(it, rest)), None) if library else None


@cache
def legacy_library_of(path: str) -> str | None:
    """The library whose symbol this is, if the symbol makes or takes objects of Keras 2 only."""
    root, _, rest = path.partition(".")
    library = tables.legacy_libraries().get(root)
    return root if library and (_legacy_role(path) or (library.takes and re.fullmatch(library.takes, rest))) else None


def _tensorflow_name(name: str) -> str:
    name = name.replace("tf.math.", "tf.").replace("tf.dtypes.", "tf.")
    return tables.ops().aliases.get(name, name)


def _keras_name(rest: str) -> str:
    last = rest.rpartition(".")[2]
    if last in ("Input", "Model", "Sequential", "KerasTensor"):
        return f"keras.{last}"
    if last[:1].isupper() and rest.startswith((".layers.", ".engine.")):
        return f"keras.layers.{last}"
    return f"keras{rest}"


def display_name(found: Symbol) -> str:
    """A symbol as users write it."""
    return re.sub(r"^tensorflow\.", "tf.", re.sub(r"^numpy\.", "np.", found.path)).removeprefix("builtins.")


def names_keras_ops(paths: Iterable[str]) -> bool:
    """Whether one of the paths is in `keras.ops`, which only Keras 3 has."""
    return any(".keras.ops." in f".{path}." for path in paths)


@cache
def role_of(name: str) -> Role:
    """What the instances of an outside class are."""
    *namespaces, last = name.split(".")
    if role := _legacy_role(name):
        return role
    if not last[:1].isupper():
        return "other"
    if name in ("keras.Model", "keras.Sequential") or name.startswith("keras.applications."):
        return "model"
    if name.endswith(".mixed_precision.LossScaleOptimizer"):
        return "optimizer"
    if name == "tf.Module":
        return "module"
    if name == "keras.Layer" or ("layers" in namespaces and last != "InputSpec"):
        return "layer" if name.startswith(("keras", "tf", "tensorflow")) else "other"
    if name.startswith(("keras.", "tfa.")) and "schedules" not in namespaces and last != "Reduction":
        roles: tuple[Role, ...] = ("optimizer", "metric", "loss", "callback")
        for role, namespace in zip(roles, ("optimizers", "metrics", "losses", "callbacks"), strict=True):
            if namespace in namespaces or last.lower() == role:
                return role
    return "other"
