"""Run TensorFlow ops on KerasTensors, as Keras 2 did.

    y = as_layer(tf.reshape)(x, [-1, 64])
    z = sliceable(x)[:, :length]

Given a KerasTensor of Keras 3, the op becomes a layer. In every other case it is a plain call.
Import this module before loading a model that was built with it.

Written by tfmigrate, which never overwrites this file and is not needed to run it.
"""

import base64
import contextlib
import dataclasses
import enum
import functools
import inspect
import operator
import re
from collections.abc import Callable, Iterator, ValuesView
from typing import Any

import keras as _keras  # In a notebook, `keras` may already stand for tf.keras.
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import smart_cond
from tensorflow.python.util import tf_export

_KERAS_3 = hasattr(_keras, "KerasTensor")
KerasTensor: Any = _keras.KerasTensor if _KERAS_3 else object


def _skip_autograph(function: Any) -> Any:
    # Unlike do_not_convert, this leaves AutoGraph on for the functions that an op such as tf.map_fn receives.
    function.autograph_info__ = None
    return function


@_skip_autograph
def as_layer(op: Any) -> Any:
    """`op`, made able to take KerasTensors. Layers, keras.ops and your own functions are returned as they are."""
    if isinstance(op, functools.partial) and as_layer(op.func) is not op.func:
        return functools.partial(as_layer(op.func), *op.args, **op.keywords)
    if not (_KERAS_3 and _needs_layer(op)):
        return op

    @_skip_autograph
    def call(*args: Any, **kwargs: Any) -> Any:
        inputs: list[Any] = []

        def take(value: Any) -> Any:
            if not isinstance(value, KerasTensor):
                return value
            inputs.append(value)
            return _Input(len(inputs) - 1)

        template = _map_leaves(take, (args, kwargs))
        if not inputs or _acts_on_container(op, args):
            return op(*args, **kwargs)
        return _add_layer(_as_keras2_ran_it(op, *template), inputs)

    return call


class sliceable:
    """`sliceable(x)[key]` is `x[key]`, where the key may hold KerasTensors."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __getitem__(self, key: Any) -> Any:
        return as_layer(operator.getitem)(self.value, key)


_NEEDS_LAYER = re.compile(
    r"tensorflow\.python\.(?!util\.)|keras\.src\.legacy\.backend\.|_operator\."
    r"|keras\.src\.activations\.activations\.(mish|hard_silu|sparsemax)$"
)


def _home(function: Any) -> str:
    """The module that really defines a function. functools.wraps changes only `__module__`."""
    return str(getattr(function, "__globals__", {}).get("__name__", function.__module__))


def _needs_layer(op: Any) -> bool:
    if not (inspect.isroutine(op) and _NEEDS_LAYER.match(f"{getattr(op, '__module__', '')}.{op.__name__}")):
        return False
    return _home(op).startswith(("tensorflow.", "keras.", "_operator"))


def _acts_on_container(op: Any, args: Any) -> bool:
    """Whether this is a Python operator on a list or dict of tensors, such as `[x] * 2`."""
    operands = args[:1] if op is operator.getitem else args
    tensors = (KerasTensor, np.ndarray)
    return op.__module__ == "_operator" and not any(isinstance(x, tensors) or tf.is_tensor(x) for x in operands)


def _map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, (list, tuple, ValuesView)):
        items = [_map_leaves(function, item) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, dict):
        return {key: _map_leaves(function, item) for key, item in value.items()}
    if isinstance(value, slice):
        return slice(*_map_leaves(function, [value.start, value.stop, value.step]))
    return function(value)


@dataclasses.dataclass
class _Input:
    """Stands for one of the layer's inputs among the op's arguments."""

    index: int


@dataclasses.dataclass
class _Call:
    """An op and its arguments, held where Keras does not track them: Keras 2 did not train an op's variables."""

    op: Any
    args: Any
    kwargs: dict[str, Any]
    python_result: Any = None  # What the op returned where that holds no tensor, as for K.ndim.


def _as_keras2_ran_it(op: Any, args: Any, kwargs: dict[str, Any]) -> _Call:
    if op.__module__.startswith("keras."):
        bound = inspect.signature(op).bind(*args, **kwargs)
        if op.__name__ in ("zeros", "ones"):  # For a symbolic shape they made no variable.
            dtype = bound.arguments.get("dtype") or _keras.backend.floatx()
            return _Call(getattr(tf, op.__name__), (bound.args[0], dtype), {})
        if "seed" in bound.signature.parameters and bound.arguments.get("seed") is None:
            bound.arguments["seed"] = np.random.randint(10**7)  # Drawn once, not on every call.
        args, kwargs = bound.args, bound.kwargs
    # An op's name never named the layer, and need not be valid in a graph.
    parameters = [p.name for p in inspect.signature(op).parameters.values() if p.kind < p.KEYWORD_ONLY]
    args = tuple(None if parameters[index : index + 1] == ["name"] else value for index, value in enumerate(args))
    return _Call(op, args, {keyword: value for keyword, value in kwargs.items() if keyword != "name"})


def _add_layer(call: _Call, inputs: list[Any]) -> Any:
    layer = OpLayer(call, name=_keras2_name(call))
    outputs = layer(inputs[0] if len(inputs) == 1 else inputs)
    if isinstance(outputs, list) and not outputs:
        return call.python_result
    layer.name = _unused_name(layer.name)
    return outputs


class OpLayer(_keras.layers.Layer):
    """One call of a TensorFlow op. Its KerasTensor arguments are the inputs; the others are in the config."""

    FORMAT = 1

    def __init__(self, op_call: _Call, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.op_call = op_call
        self.built = True

    def call(self, inputs: Any) -> Any:
        tensors = tf.nest.flatten(inputs)

        def fill(value: Any) -> Any:
            if isinstance(value, _keras.Variable):
                follows_policy = getattr(value, "_autocast", True) and value.dtype == self.variable_dtype
                return tf.cast(value.value, self.compute_dtype) if follows_policy else value.value
            return tensors[value.index] if isinstance(value, _Input) else value

        args, kwargs = _map_leaves(fill, (self.op_call.args, self.op_call.kwargs))
        result = self.op_call.op(*args, **kwargs)
        if self.op_call.op is tf.slice:
            _keep_whole_axes(result, *args, **kwargs)
        return result

    def compute_mask(self, inputs: Any, previous_mask: Any = None) -> None:
        """Keras 2 dropped masks at an op."""

    def compute_output_spec(self, inputs: Any) -> Any:
        inputs = tf.nest.flatten(inputs)
        with tf.__internal__.FuncGraph("op_layer").as_default() as graph:
            result = self.call([_placeholder(x) for x in inputs])
            self.supports_jit = _suits_xla(graph, inputs)
            if not any(map(tf.is_tensor, tf.nest.flatten(result))):
                self.op_call.python_result = result
                return []
            # Without an axis, the rank after a squeeze depends on whether an unknown size turns out to be 1.
            squeezes = self.op_call.op.__name__.startswith("squeeze")
            likely_shape = [size for size in inputs[0].shape if size != 1] if squeezes else [None, None]
            return tf.nest.map_structure(lambda y: _symbolic(y, likely_shape), result)

    def get_config(self) -> dict[str, Any]:
        op, name = self.op_call.op, _public_name(self.op_call.op)
        if _bare(_computation(name)) is not _bare(op):
            raise _cannot_save(op)
        return {
            "name": self.name,
            "trainable": self.trainable,
            "dtype": self.dtype_policy.name,
            "format": self.FORMAT,
            "op": name,
            "args": _encode(list(self.op_call.args)),
            "kwargs": {keyword: _encode(value) for keyword, value in self.op_call.kwargs.items()},
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        if config["format"] > cls.FORMAT:
            raise ValueError(
                f"Layer {config['name']!r} was saved in op layer format {config['format']}, but {__name__} reads "
                f"only up to format {cls.FORMAT}. Import the newer op_layers module that the model was built with."
            )
        name = str(config["op"])
        op = _computation(name)
        if op is None:
            raise ValueError(f"Refusing to load layer {config['name']!r}: {name!r} is not a known tensor computation.")
        call = _Call(op, _decode(config["args"]), {key: _decode(value) for key, value in config["kwargs"].items()})
        _claim(config["name"])
        return cls(call, name=config["name"], trainable=config["trainable"], dtype=config["dtype"])


if _KERAS_3:
    # All copies of this module share one name, so a model loads with any of them. The newest format answers to it.
    _other_copy = _keras.saving.get_registered_object("op_layers>OpLayer") or OpLayer
    for _copy in sorted([_other_copy, OpLayer], key=lambda copy: copy.FORMAT):
        _keras.saving.register_keras_serializable("op_layers")(_copy)


# What is known about a tensor while the model is built


class _OpTensor(KerasTensor):
    """A result that Keras 3 cannot describe: sizes such as those of tf.shape, or a tensor of unknown rank."""

    known_value: Any = None  # An array, or a list with None for each unknown size.
    unknown_rank = False
    __array_ufunc__ = None  # NumPy then leaves `array * sizes` to __rmul__.

    def __iter__(self) -> Iterator[Any]:
        if self.unknown_rank or not self.shape:
            raise TypeError("Cannot iterate over a scalar or a tensor of unknown rank.")
        return (as_layer(operator.getitem)(self, index) for index in range(self.shape[0]))


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "neg", "getitem"):
    _op = getattr(operator, _name)
    setattr(_OpTensor, f"__{_name}__", lambda *operands, op=_op: as_layer(op)(*operands))
    setattr(_OpTensor, f"__r{_name}__", lambda self, other, op=_op: as_layer(op)(other, self))


def _keep_whole_axes(result: Any, input_: Any, begin: Any, size: Any, name: None = None) -> None:
    """tf.slice forgets sizes when any bound is a tensor. Keras 2's Add took them from its other input; 3's does not."""
    if all(isinstance(bounds, (list, tuple)) for bounds in (begin, size)) and tf.is_tensor(input_):
        known = [[bound if isinstance(bound, int) else None for bound in bounds] for bounds in (begin, size)]
        is_whole = [(known[0][axis], known[1][axis]) == (0, -1) for axis in range(len(size))]
        result.set_shape([input_.shape[axis] if whole else None for axis, whole in enumerate(is_whole)])


def _placeholder(x: Any) -> Any:
    known = getattr(x, "known_value", None)
    if isinstance(known, list):
        return tf.shape(tf.compat.v1.placeholder(tf.float32, known), x.dtype)
    if known is not None:
        return tf.constant(known, x.dtype)
    if x.sparse:  # A sparse placeholder would lose the known sizes.
        return tf.sparse.from_dense(tf.compat.v1.placeholder(x.dtype, x.shape))
    spec = tf.TensorSpec(None if getattr(x, "unknown_rank", False) else x.shape, x.dtype)
    if getattr(x, "ragged", False):
        last_unknown_axis = max([1] + [axis for axis, size in enumerate(x.shape) if size is None])
        spec = tf.RaggedTensorSpec(x.shape, x.dtype, x.ragged_rank or last_unknown_axis, x.row_splits_dtype or "int64")
    return tf.nest.map_structure(lambda s: tf.compat.v1.placeholder(s.dtype, s.shape), spec, expand_composites=True)


def _symbolic(y: Any, likely_shape: list[Any]) -> Any:
    """The KerasTensor for a traced result. It must have a rank, so `likely_shape` stands in for an unknown one."""
    dtype = y.dtype.name
    if y.shape.rank is None:
        result = _OpTensor(likely_shape, dtype)
        result.unknown_rank = True
        return result
    shape = y.shape.as_list()
    if isinstance(y, tf.RaggedTensor):
        splits = y.row_splits.dtype.name
        return KerasTensor(shape, dtype, ragged=True, ragged_rank=y.ragged_rank, row_splits_dtype=splits)
    if isinstance(y, tf.SparseTensor) or len(shape) > 1 or None in shape or sum(shape) > 32:
        return KerasTensor(shape, dtype, sparse=isinstance(y, tf.SparseTensor))
    result = _OpTensor(shape, dtype)
    result.known_value = smart_cond.smart_constant_value(y)
    if result.known_value is None and dtype in ("int32", "int64"):
        with contextlib.suppress(ValueError):  # Raised where the numbers cannot be sizes.
            sizes = tf.raw_ops.Fill(dims=y if shape else tf.stack([y]), value=0).shape.as_list()
            if None not in sizes:
                result.known_value = np.array(sizes, dtype).reshape(shape)
            elif shape:
                result.known_value = sizes
    return result if result.known_value is not None or y.dtype.is_integer else KerasTensor(shape, dtype)


_XLA_OPS = re.compile(
    "Placeholder|Const|Identity|StopGradient|Cast|Shape|Size|Rank|Range|Fill|(Zeros|Ones)Like|Reshape|Squeeze|Tile"
    "|ExpandDims|Transpose|Pack|Unpack|ConcatV2|SplitV?|(Strided)?Slice|Pad(V2)?|GatherV2|OneHot|ReverseV2|SelectV2"
    "|DepthToSpace|SpaceToDepth|Add(V2|N)?|BiasAdd|Sub|Mul|RealDiv|Neg|Abs|Pow|Square(dDifference)?|Sqrt|Rsqrt|Exp|Log"
    "|Sin|Cos|Erf|Floor|M(ax|in)(imum)?|Sum|Mean|Prod|(Not)?Equal|(Less|Greater)(Equal)?|Logical(And|Or|Not)"
    "|(Batch)?MatMul(V2)?|Einsum|Conv2D|Relu6?|LeakyRelu|Elu|Selu|Sigmoid|Tanh|Softplus|(Log)?Softmax"
)


def _suits_xla(graph: Any, inputs: list[Any]) -> bool:
    """Keras 3 compiles with XLA unasked, and XLA ignores seeds, lacks many ops and needs sizes in advance."""
    sizes = [x.known_value for x in inputs if hasattr(x, "known_value")]
    if any(size is None or isinstance(size, list) for size in sizes) or any(getattr(x, "ragged", 0) for x in inputs):
        return False
    ops = graph.get_operations()
    return all(_XLA_OPS.fullmatch(op.type) and tf.string not in [y.dtype for y in op.outputs] for op in ops)


# Layer names, which loss dicts and get_layer() rely on

# Keras 2 named a layer after the innermost op that ran.
_INNER_OPS = """
    operator.eq=__operators__.eq operator.ne=__operators__.ne operator.add=__operators__.add
    operator.getitem=__operators__.getitem operator.sub=math.subtract operator.mul=math.multiply
    operator.floordiv=floor_div operator.mod=math.floormod operator.matmul=linalg.matmul operator.neg=math.negative
    operator.lt=math.less operator.le=math.less_equal operator.gt=math.greater operator.ge=math.greater_equal
    operator.and_=math.logical_and operator.or_=math.logical_or operator.xor=math.logical_and
    reflected.lt=math.greater reflected.le=math.greater_equal reflected.gt=math.less reflected.ge=math.less_equal
    reflected.getitem=strided_slice nn.softmax_cross_entropy_with_logits=nn.softmax_cross_entropy_with_logits_v2
    math.divide=math.truediv math.floordiv=floor_div math.logical_xor=math.logical_and linalg.matvec=squeeze
    nn.moments=squeeze nn.max_pool=nn.max_pool2d activations.mish=math.multiply backend.var=math.reduce_variance
    backend.clip=clip_by_value backend.concatenate=concat backend.permute_dimensions=transpose backend.flatten=reshape
    backend.dot=linalg.matmul backend.batch_dot=linalg.matmul backend.repeat=tile backend.repeat_elements=concat
    backend.random_normal=random.normal backend.random_uniform=random.uniform backend.resize_images=image.resize
    backend.switch=where backend.spatial_2d_padding=pad backend.hard_sigmoid=clip_by_value
"""
_RENAMED = dict(pair.split("=") for pair in _INNER_OPS.split())
_V1_OPS = re.compile(
    r"boolean_mask|floor_div|gather|gather_nd|norm|pad|shape|size|squeeze|transpose"
    r"|nn\.(conv2d|crelu|sigmoid_cross_entropy_with_logits|softmax_cross_entropy_with_logits_v2)"
)


def _keras2_name(call: _Call) -> str:
    name = re.sub(r"^tf\.(compat\.v1\.(?=math))?|^keras\.", "", _public_name(call.op))
    if name.startswith("operator.") and not isinstance(call.args[0], _Input):
        name = _RENAMED.get(f"reflected.{call.op.__name__}", name)
    name = _RENAMED.get(name, name)
    if name.startswith(("backend.", "operator.", "experimental.numpy.")):
        guesses = (prefix + call.op.__name__ for prefix in ("math.reduce_", "math.", "nn.", "random.", ""))
        inner = next(filter(None, map(tf_export.get_symbol_from_name, guesses)), None)
        name = tf_export.get_canonical_name_for_symbol(inner) if inner else name.replace("backend", "keras.backend")
    return f"tf.compat.v1.{name}" if _V1_OPS.fullmatch(name) else f"tf.{name}"


def _claim(name: str) -> bool:
    """Whether no op layer has had this name since the last clear_session()."""
    return bool(_keras.backend.get_uid(f"op_layers/{name}") == 1)


def _unused_name(stem: str) -> str:
    while True:
        count = _keras.backend.get_uid(stem) - 1
        name = f"{stem}_{count}" if count else stem
        if _claim(name):
            return name


# What a saved model may contain

_COMPUTING_MODULES = re.compile(
    r"keras\.src\.(legacy\.backend|activations\.activations)|_operator|tensorflow\.python\.framework\.tensor_conversion"
    r"|tensorflow\.python\.ops\.((gen_)?(array|audio|bincount|bitwise|check|clip|ctc|embedding|histogram|image|linalg"
    r"|manip|math|nn|parsing|ragged_\w+|random|random_crop|set|sort|sparse|special_math|spectral|stateless_random"
    r"|string)_ops(_impl|_stack|_v2)?|nn_impl(_distribute)?|numerics|sets_impl|confusion_matrix|linalg\.linalg_impl"
    r"|losses\.losses_impl|numpy_ops\.np_(array|math)_ops|(ragged|signal)\.\w+)"
)
# The few functions of those modules that touch files or state.
_NOT_COMPUTATIONS = re.compile(
    r"ImmutableConst|Inplace|Assign|RefIdentity|TensorsMap|raw_ops\.Empty$"
    r"|backend\.(.*variable|.*_value|.*update|eval|name_scope|(zeros|ones|eye)$)|activations\.(get|.*serialize)"
)
_OPERATORS = re.compile("eq|ne|lt|le|gt|ge|add|sub|mul|truediv|floordiv|mod|pow|matmul|neg|and_|or_|xor|getitem")


def _public_name(op: Any) -> str:
    if op.__module__ == "_operator":
        return f"operator.{op.__name__}"
    if op.__module__.startswith("keras."):
        return f"keras.{op.__module__.rpartition('.')[2]}.{op.__name__}"
    if getattr(op, "__self__", None) is tf.RaggedTensor:
        return f"tf.RaggedTensor.{op.__name__}"
    return f"tf.{tf_export.get_canonical_name_for_symbol(op, add_prefix_to_v1_names=True) or op.__name__}"


def _computation(name: str) -> Any:
    """The op of this name, or None unless it only computes tensors. A model file can call nothing else."""
    owner, _, member = name.rpartition(".")
    owners = {"keras.backend": tf.keras.backend, "keras.activations": _keras.activations}
    if owner in owners or (owner == "operator" and _OPERATORS.fullmatch(member)):
        op = vars(owners.get(owner, operator)).get(member)
    elif owner == "tf.RaggedTensor" and member.startswith("from_"):
        op = getattr(tf.RaggedTensor, member, None)
    else:
        op = tf_export.get_symbol_from_name(name[3:]) if name.startswith("tf.") else None  # A lookup in one table.
    computes = inspect.isroutine(op) and _COMPUTING_MODULES.fullmatch(op.__module__)
    return op if computes and not _NOT_COMPUTATIONS.search(name) else None


def _bare(op: Any) -> Any:
    """TensorFlow exports one op under several names, each with its own dispatch and deprecation wrappers."""
    op = getattr(op, "__func__", op)
    return inspect.unwrap(op, stop=lambda outer: not re.search(r"\.python\.util\.|\.weak_tensor_ops", _home(outer)))


def _cannot_save(value: Any) -> Exception:
    return ValueError(
        f"Cannot save or clone an op layer that uses {value!r}: its config holds only tensor computations and "
        "constants. Move this step into a Layer subclass, or use model.save_weights()."
    )


def _array_parts(array: Any) -> list[Any]:
    if array.dtype.kind in "OSU":
        return ["object", list(array.shape), array.ravel().tolist()]
    return [array.dtype.name, list(array.shape), array.astype(array.dtype.newbyteorder("=")).tobytes()]


def _array(dtype: str, shape: list[int], data: Any) -> Any:
    return (np.array(data, object) if dtype == "object" else np.frombuffer(data, dtype)).reshape(shape)


_TYPES = {"bool": bool, "int": int, "float": float}
# Each kind of constant: its type, how it is taken apart, and how it is put together.
_CONSTANTS: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "input": (_Input, lambda x: [x.index], _Input),
    "tuple": (tuple, list, lambda *items: items),
    "dict": (dict, lambda x: map(list, x.items()), lambda *items: dict(items)),
    "slice": (slice, lambda x: [x.start, x.stop, x.step], slice),
    "range": (range, lambda x: [x.start, x.stop, x.step], range),
    "ellipsis": (type(...), lambda x: [], lambda: ...),
    "array": (np.ndarray, _array_parts, _array),
    "scalar": (np.generic, lambda x: [np.asarray(x)], lambda array: array[()]),
    "bytes": (bytes, lambda x: [base64.b64encode(x).decode()], base64.b64decode),
    "complex": (complex, lambda x: [x.real, x.imag], complex),
    "dtype": (tf.DType, lambda x: [x.name], tf.as_dtype),
    "numpy_dtype": (np.dtype, lambda x: [x.name], np.dtype),
    "type": (type, lambda x: [x.__name__], _TYPES.__getitem__),
    "shape": (tf.TensorShape, lambda x: [None if x.rank is None else x.as_list()], tf.TensorShape),
    "tensor": (tf.__internal__.EagerTensor, lambda x: [x.numpy(), x.dtype], tf.constant),
    "sparse": (tf.SparseTensor, lambda x: [x.indices, x.values, x.dense_shape], tf.SparseTensor),
    "ragged": (tf.RaggedTensor, lambda x: [x.values, x.row_splits], tf.RaggedTensor.from_row_splits),
}


def _encode(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, type) and issubclass(value, np.generic):
        value = np.dtype(value)
    for kind, (cls, take_apart, _) in _CONSTANTS.items():
        if isinstance(value, cls) and (cls is not type or value in _TYPES.values()):
            return {kind: [_encode(part) for part in take_apart(value)]}
    if isinstance(value, list):
        return [_encode(item) for item in value]
    if value is None or isinstance(value, (str, int, float)):
        return value
    raise _cannot_save(value)


def _decode(value: Any) -> Any:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not (isinstance(value, dict) and len(value) == 1 and value.keys() <= _CONSTANTS.keys()):
        raise ValueError(f"Refusing to load an op layer: {value!r} is not a constant.")
    [(kind, parts)] = value.items()
    return _CONSTANTS[kind][2](*_decode(parts))
