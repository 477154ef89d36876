"""Run TensorFlow ops on KerasTensors, as Keras 2 did."""

import contextlib
import functools
import inspect
import operator
import re
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .op_calls import _Call, _home, _Input, _map_leaves, _public_name
from .op_config import _bare, _cannot_save, _computation, _decode, _encode
from .op_names import _claim, _keras2_name, _unused_name

_KERAS_3 = hasattr(keras, "KerasTensor")
KerasTensor: Any = keras.KerasTensor if _KERAS_3 else object


def _skip_autograph(function: Any) -> Any:
    # Unlike do_not_convert, this leaves AutoGraph on for the functions that an op such as tf.map_fn receives.
    function.autograph_info__ = None
    return function


@_skip_autograph
def as_layer(op: Any) -> Any:
    """`op`, made able to take KerasTensors, as in `as_layer(tf.reshape)(x, [-1, 64])`.

    Given a KerasTensor of Keras 3, the op becomes a layer. In every other case it is a plain call.
    """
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


def _needs_layer(op: Any) -> bool:
    if not (inspect.isroutine(op) and _NEEDS_LAYER.match(f"{getattr(op, '__module__', '')}.{op.__name__}")):
        return False
    return _home(op).startswith(("tensorflow.", "keras.", "_operator"))


def _acts_on_container(op: Any, args: Any) -> bool:
    """Whether this is a Python operator on a list or dict of tensors, such as `[x] * 2`."""
    operands = args[:1] if op is operator.getitem else args
    tensors = (KerasTensor, np.ndarray)
    return op.__module__ == "_operator" and not any(isinstance(x, tensors) or tf.is_tensor(x) for x in operands)


def _as_keras2_ran_it(op: Any, args: Any, kwargs: dict[str, Any]) -> _Call:
    if op.__module__.startswith("keras."):
        bound = inspect.signature(op).bind(*args, **kwargs)
        if op.__name__ in ("zeros", "ones"):  # For a symbolic shape they made no variable.
            dtype = bound.arguments.get("dtype") or keras.backend.floatx()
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


def _registered(cls: Any) -> Any:
    """All copies of this code share one name, so a model loads with any of them. The newest format answers to it."""
    if _KERAS_3:
        other = keras.saving.get_registered_object("op_layers>OpLayer") or cls
        for copy in sorted([other, cls], key=lambda copy: copy.FORMAT):
            keras.saving.register_keras_serializable("op_layers")(copy)
    return cls


@_registered
class OpLayer(keras.layers.Layer):
    """One call of a TensorFlow op. Its KerasTensor arguments are the inputs; the others are in the config."""

    FORMAT = 1

    def __init__(self, op_call: _Call, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        self.op_call = op_call
        self.built = True

    def call(self, inputs: Any) -> Any:
        tensors = tf.nest.flatten(inputs)

        def fill(value: Any) -> Any:
            if hasattr(value, "_autocast"):  # In Keras 3.3 a weight is no keras.Variable, and has no dtype here.
                follows_policy = value._autocast and value.dtype in (self.variable_dtype, None)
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
            is_pure = not any(op.op_def.is_stateful for op in graph.get_operations())
            if is_pure and _is_small(result) and _are_known(inputs):
                with tf.init_scope(), contextlib.suppress(tf.errors.OpError):
                    result = self.call([_placeholder(x) for x in inputs])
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


def _with_operators(cls: Any) -> Any:
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "neg", "getitem"):
        op = getattr(operator, name)
        setattr(cls, f"__{name}__", lambda *operands, op=op: as_layer(op)(*operands))
        setattr(cls, f"__r{name}__", lambda self, other, op=op: as_layer(op)(other, self))
    return cls


@_with_operators
class _OpTensor(KerasTensor):
    """A result that Keras 3 cannot describe: sizes such as those of tf.shape, or a tensor of unknown rank."""

    known_value: Any = None  # An array, or a list with None for each unknown size.
    unknown_rank = False
    __array_ufunc__ = None  # NumPy then leaves `array * sizes` to __rmul__.

    def __iter__(self) -> Iterator[Any]:
        if self.unknown_rank or not self.shape:
            raise TypeError("Cannot iterate over a scalar or a tensor of unknown rank.")
        return (as_layer(operator.getitem)(self, index) for index in range(self.shape[0]))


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
    if _is_sparse(x):  # A sparse placeholder would lose the known sizes.
        return tf.sparse.from_dense(tf.compat.v1.placeholder(x.dtype, x.shape))
    spec = tf.TensorSpec(None if getattr(x, "unknown_rank", False) else x.shape, x.dtype)
    if getattr(x, "ragged", False):
        last_unknown_axis = max([1] + [axis for axis, size in enumerate(x.shape) if size is None])
        rank, splits = getattr(x, "ragged_rank", None), getattr(x, "row_splits_dtype", None)
        spec = tf.RaggedTensorSpec(x.shape, x.dtype, rank or last_unknown_axis, splits or "int64")
    return tf.nest.map_structure(lambda s: tf.compat.v1.placeholder(s.dtype, s.shape), spec, expand_composites=True)


def _is_small(y: Any) -> bool:
    """Whether it may be a size, or a vector of them."""
    return isinstance(y, tf.Tensor) and y.shape.is_fully_defined() and y.shape.rank <= 1 and sum(y.shape) <= 32


def _are_known(inputs: list[Any]) -> bool:
    return all(isinstance(getattr(x, "known_value", None), (np.ndarray, np.generic)) for x in inputs)


def _is_sparse(x: Any) -> bool:
    """Keras 3 long marked the product of a dense tensor and a number as sparse, and handed that mark on."""
    if not x.sparse or not hasattr(x, "_keras_history"):
        return bool(x.sparse)
    operation, node, _ = x._keras_history
    marked = [it for it in operation._inbound_nodes[node].input_tensors if it.sparse]
    return any(map(_is_sparse, marked)) if marked else isinstance(operation, keras.layers.Layer)


def _symbolic(y: Any, likely_shape: list[Any]) -> Any:
    """The KerasTensor for a traced result. It must have a rank, so `likely_shape` stands in for an unknown one."""
    dtype = y.dtype.name
    if y.shape.rank is None:
        result = _OpTensor(likely_shape, dtype)
        result.unknown_rank = True
        return result
    shape = y.shape.as_list()
    if isinstance(y, tf.RaggedTensor):
        layout = {"ragged": True, "ragged_rank": y.ragged_rank, "row_splits_dtype": y.row_splits.dtype.name}
        result = KerasTensor(
            shape, dtype, **{name: layout.pop(name) for name in [*layout] if hasattr(KerasTensor, name)}
        )
        vars(result).update(layout)  # What an early Keras 3 has no place for.
        return result
    if not _is_small(y):
        return KerasTensor(shape, dtype, sparse=isinstance(y, tf.SparseTensor))
    result = _OpTensor(shape, dtype)
    result.known_value = tf.get_static_value(y)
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
