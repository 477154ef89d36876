import shutil
from pathlib import Path

import pytest

from tfmigrate.fixes.keras_ops import Operand, load_table, translate


def tensor(text="x", keyword=None, **facts):
    return Operand(keyword, text, "tensor", **facts)


def constant(value, keyword=None, text=None):
    return Operand(keyword, text or repr(value), "constant", value)


FLOAT = tensor(dtype="float32")
PAIR = Operand(None, "[a, b]", "tensors")


@pytest.mark.parametrize(
    ("op", "operands", "call"),
    [
        ("tf.reduce_sum", [FLOAT, constant(1)], "sum(x, axis=1)"),
        ("tf.math.reduce_mean", [tensor(dtype="float"), constant(True, "keepdims")], "mean(x, keepdims=True)"),
        ("tf.math.log", [tensor()], "log(x)"),
        ("tf.log", [tensor()], "log(x)"),
        ("tf.reshape", [tensor(keyword="tensor"), constant([-1, 4], "shape", "SHAPE")], "reshape(x, SHAPE)"),
        ("tf.subtract", [tensor("b()", "y"), tensor("a()", "x")], "subtract(x2=b(), x1=a())"),
        ("tf.concat", [PAIR, constant(-1), constant("joined", "name")], "concatenate([a, b], axis=-1)"),
        ("tf.keras.backend.concatenate", [PAIR], "concatenate([a, b], axis=-1)"),
        ("tf.nn.gelu", [tensor()], "gelu(x, approximate=False)"),
        ("tf.cumsum", [tensor()], "cumsum(x, axis=0)"),
        ("tf.gather", [tensor(), tensor("ids", dtype="int32", rank=2)], "take(x, ids, axis=0)"),
        ("tf.cast", [tensor(), constant("float32", text="tf.float32")], "cast(x, tf.float32)"),
        ("tf.divide", [tensor(), constant(255.0)], "divide(x, 255.0)"),
        ("tf.matmul", [tensor("a"), FLOAT], "matmul(a, x)"),
        ("tf.pad", [tensor(), constant([[1, 1]]), constant("REFLECT")], "pad(x, [[1, 1]], mode='reflect')"),
    ],
)
def test_translates(op, operands, call):
    assert translate(op, operands) == call


@pytest.mark.parametrize(
    ("op", "operands"),
    [
        pytest.param("tf.argmax", [FLOAT, constant(1)], id="no row"),
        pytest.param("tf.compat.v1.where", [tensor("c"), FLOAT, FLOAT], id="v1 namesake"),
        pytest.param("tf.reduce_mean", [tensor()], id="unknown dtype"),
        pytest.param("tf.reduce_mean", [tensor(dtype="int32", rank=2)], id="integer mean"),
        pytest.param("tf.divide", [tensor(), constant(2)], id="maybe integer division"),
        pytest.param("tf.cumsum", [FLOAT, constant(True, "reverse")], id="unknown keyword"),
        pytest.param("tf.cumsum", [FLOAT, constant(0), constant(True)], id="further positional"),
        pytest.param("tf.gather", [FLOAT, constant(0), constant(1)], id="positional that is not the axis"),
        pytest.param("tf.exp", [FLOAT, tensor(keyword="x")], id="given twice"),
        pytest.param("tf.exp", [FLOAT, Operand("name", "next(names)", "other")], id="name with side effects"),
        pytest.param("tf.squeeze", [FLOAT], id="squeeze of any axis"),
        pytest.param("tf.where", [tensor()], id="where as nonzero"),
        pytest.param("tf.where", [tensor(), constant(1), constant(0.5)], id="dtype from constants"),
        pytest.param("tf.split", [FLOAT, constant([1, 3])], id="sizes are not indices"),
        pytest.param("tf.reduce_max", [FLOAT, constant([])], id="no axes"),
        pytest.param("tf.reshape", [FLOAT, Operand(None, "[batch, 4]", "other")], id="symbolic shape"),
        pytest.param("tf.cast", [tensor(dtype="int32", rank=0), constant("float32")], id="a size"),
        pytest.param("tf.less", [FLOAT, constant(0.1)], id="threshold that float32 rounds"),
        pytest.param("tf.pad", [FLOAT, constant([[1, 1]]), constant("REFLECT", text="MODE")], id="mode by name"),
    ],
)
def test_leaves_to_the_wrapper(op, operands):
    assert translate(op, operands) is None


def test_every_signature_is_used():
    assert {row.signature for row in load_table().ops.values()} == set(load_table().signatures)


@pytest.mark.parametrize("check", ["check_results", "check_parameters_and_aliases"])
def test_table_on_tensorflow(keras3, tmp_path, check):
    shutil.copy(Path(__file__).with_name("keras_ops_scripts") / "table_rows.py", tmp_path)
    (tmp_path / "main.py").write_text(f"import table_rows\ntable_rows.{check}()\n")
    error = keras3.run(tmp_path / "main.py")
    assert not error, error
