"""A layer that runs what another computed, for a Lambda whose code Keras 3 would not load."""

import re
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.python.framework import op_def_registry

_HARMLESS_STATE = re.compile(
    r"\w*Random\w*|TruncatedNormal|Multinomial|Assert|CheckNumerics\w*|If|Case|While|StatefulPartitionedCall"
    r"|TensorArray\w+|Cudnn\w+"
)
_HIDDEN_EFFECTS = re.compile(r"File|PyFunc|ImmutableConst|Debug|Dataset|Remote|Rpc|^_|Xla|Load|Inplace")


def _effects_in(nodes: Any, library: Any = None, called: Any = ()) -> Iterator[str]:
    """The ops that do more than compute, among these nodes and in the functions that run with them."""
    functions = {it.signature.name: it for it in library.function} if library else {}
    nodes, called = list(nodes), list(called)
    while nodes or called:
        if called:
            function = functions.pop(called.pop(), None)
            nodes += function.node_def if function else ()
            continue
        node = nodes.pop()
        called += [it.name for value in node.attr.values() for it in (value.func, *value.list.func)]
        definition = op_def_registry.get(node.op)
        if definition is None:
            called.append(node.op)
        elif _HIDDEN_EFFECTS.search(node.op) or (definition.is_stateful and not _HARMLESS_STATE.fullmatch(node.op)):
            yield node.op


def _parse_graph(text: str) -> Any:
    graph = text_format.Parse(text, tf.compat.v1.GraphDef())
    for op in _effects_in(graph.node, graph.library):
        raise ValueError(f"Refusing to run a traced layer: {op} is not a tensor computation.")
    return graph


def _as_function(entry: Any) -> Any:
    graph = _parse_graph(entry["graph"])
    whole = tf.compat.v1.wrap_function(lambda: tf.graph_util.import_graph_def(graph, name=""), [])
    return whole.prune(*([whole.graph.as_graph_element(it) for it in entry[end]] for end in ("inputs", "outputs")))


@tf.keras.utils.register_keras_serializable("keras2")
class TracedLayer(tf.keras.layers.Layer):
    """`graphs` holds the graph for inference and, if that is another, the one for training."""

    def __init__(self, graphs: Any, keeps_mask: bool = False, **options: Any) -> None:
        super().__init__(**{**options, "autocast": False})
        with tf.init_scope():
            self.__dict__.update(graphs=graphs, keeps_mask=keeps_mask, functions=list(map(_as_function, graphs)))
        self.supports_jit, self.built = False, True

    def call(self, inputs: Any, training: Any = False) -> Any:
        index = -1 if training else 0
        function, given = self.functions[index], tf.nest.flatten(inputs)
        results = function(*[tf.cast(it, function.inputs[place].dtype) for place, it in enumerate(given)])
        return tf.nest.map_structure(results.__getitem__, self.graphs[index]["results"])

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return tf.nest.flatten(mask)[0] if self.keeps_mask else None

    def get_config(self) -> Any:
        return {**super().get_config(), "graphs": self.graphs, "keeps_mask": self.keeps_mask}
