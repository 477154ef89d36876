"""Fixes that map a call's arguments to another function's, judged by value over the forms of those arguments."""

import re

from harness.programs import fix, project

HEADER = "import math\nimport random\n\nimport numpy as np\nimport tensorflow as tf\n\n"

# `x` is a float matrix, `v` a float vector, `k` an integer matrix, `u` one of unknown dtype, and `n` the number 3.
COMPUTED = """
    np.sum(x) | np.sum(x, 0) | np.sum(a=x, axis=(0, 1)) | np.sum(x, None) | np.sum(x, -1, keepdims=True) | np.sum(k)
    np.sum(x > 0) | np.sum(x > 0, 1) | np.sum(x, 0, np.int32) | np.prod(k, axis=1) | np.mean(k) | np.mean(k, 0)
    np.mean([v, v * 3], axis=0) | np.std(x, 1) | np.std(k) | np.std(x, ddof=1) | np.var(x, axis=0) | np.amin(x, 1)
    np.max(x, keepdims=True) | np.max(x, 0, None, True) | np.any(x > 1, 0) | np.any(k) | np.all(x, axis=0)
    np.count_nonzero(k, 1) | np.argmax(v) | np.argmax(x) | np.argmax(x, 1) | np.argmin(x, axis=None) | np.cumsum(v)
    np.cumsum(x) | np.cumsum(k, 1) | np.linalg.norm(x) | np.linalg.norm(x, 1) | np.linalg.norm(k, axis=1)
    np.concatenate([x, x]) | np.concatenate((x, x), 1) | np.concatenate([x, x], None) | np.stack([v, v], -1)
    np.expand_dims(v, 0) | np.expand_dims(v, (0, 2)) | np.squeeze(x[:1]) | np.squeeze(x[:1, :1], 0)
    np.reshape(x, (3, 2)) | np.reshape(x, -1) | np.transpose(x) | np.transpose(x, axes=(0, 1)) | np.roll(x, 1)
    np.roll(x, -1, 1) | np.roll(v, shift=2, axis=0) | np.clip(x, -1, 1) | np.clip(x, None, 1) | np.clip(k, 0.5, 1.5)
    np.clip(x, a_max=1, a_min=0) | np.where(x > 0, x, 0) | np.where(x > 0, 1, 0.5) | np.where(k, x, -x)
    np.where(x > 0, 0, x) | np.maximum(x, 0) | np.maximum(0, x) | np.minimum(k, 0.5) | np.power(x, 2) | np.power(2, x)
    np.power(k * k, 0.5) | np.add(x, k) | np.subtract(1, x) | np.multiply(k, 0.5) | np.divide(k, 2) | np.divide(1, x)
    np.equal(k, 1) | np.logical_and(x > 0, k > 0) | np.logical_or(k, k) | np.logical_not(k) | np.matmul(x, v)
    np.matmul(x, tf.transpose(x)) | np.round(x) | np.round(x, 1) | np.floor(x) | np.ceil(k) | np.sqrt(k * k)
    np.exp(k) | np.abs(k) | np.sign(x) | np.isnan(k) | np.zeros(n) | np.ones((n, 2), int) | np.ones(n, dtype="int32")
    np.zeros_like(k) | np.ones_like(x, np.int32) | np.eye(n) | np.eye(n, 2) | np.arange(n) | np.arange(1, n)
    np.arange(n, step=2) | np.arange(stop=n) | np.arange(n, dtype=np.float32) | np.array([n, 1])
    np.array([n, 0.5]) | math.floor(v[0]) | math.ceil(n / 2) | math.sqrt(n) | math.log(n, 2) | min(n, 2)
    max(2, v[2]) | min(n, 5, 1) | int(v[0]) | float(n) | len(x) | np.maximum(0, u) | np.maximum(u, 0)
    np.subtract(0.5, u) | np.where(x > 0, 0, u)
"""

DRAWN = """
    np.random.rand() | np.random.rand(5) | np.random.rand(2, 3) | np.random.randn() | np.random.randn(500)
    np.random.randn(4, 5) | np.random.random(4) | np.random.random((2, 3)) | np.random.random(size=None)
    np.random.standard_normal(7) | np.random.uniform() | np.random.uniform(-3) | np.random.uniform(high=9)
    np.random.uniform(2, 5, 3) | np.random.uniform(size=(2,), low=4, high=6) | np.random.uniform([0, 5], [1, 6])
    np.random.normal(3) | np.random.normal(scale=4) | np.random.normal(1, 2, [3]) | np.random.normal(size=SIZE)
    np.random.normal(MEANS) | np.random.randint(4) | np.random.randint(2, 5) | np.random.randint(4, size=3)
    np.random.randint(4, None, 3) | np.random.randint(high=7, low=5) | np.random.randint(2**40)
    np.random.choice([1, 5, 9]) | np.random.choice([0.5, 2.0], 3) | np.random.choice(4) | RNG.integers(3, 6)
    np.random.choice([1, 5, 9], 3, False) | np.random.choice([1, 5], p=[0.9, 0.1]) | RNG.integers(3, 6, endpoint=True)
    RNG.random(3) | RNG.normal(2, 3) | random.random() | random.uniform(5, 1) | random.uniform(b=4, a=2)
    random.gauss(2, 3) | random.normalvariate(sigma=2, mu=1) | random.randint(1, 3) | random.randint(-3, -1)
    random.randint(0, 1 if SIZE else 2) | random.randint(0, 1 << 2) | random.randrange(3) | random.randrange(2, 5)
    random.randrange(0, 9, 3) | random.choice((2, 4)) | random.choice([1, 2.5]) | random.choice([[1, 2], [5, 9]])
"""


def listed(forms):
    return re.split(r" \| |\n +", forms.strip())


def judge(tmp_path, keras3, forms, template, comparison, setup=""):
    """Compare each form that was fixed with its eager original, and return those that were not."""
    code = HEADER + setup + "".join(template.format(form=form, number=number) for number, form in enumerate(forms))
    left = {it.line for it in fix(project(tmp_path, {"fixed.py": code})).diagnostics}
    lines = (tmp_path / "fixed.py").read_text().split("\n")
    unfixed = {int(re.findall(r"def form(\d+)", "\n".join(lines[:line]))[-1]) for line in left}
    main = f"""
import numpy as np, tensorflow as tf
import fixed, original
{comparison}
wrong = []
for number, form in {[it for it in enumerate(forms) if it[0] not in unfixed]}:
    try:
        compare(getattr(fixed, f"form{{number}}"), getattr(original, f"form{{number}}").python_function)
    except Exception as error:
        wrong.append(f"{{form}}: {{str(error).strip().splitlines()[-1]}}")
assert not wrong, "\\n".join(wrong)
"""
    project(tmp_path, {"original.py": code, "main.py": main})
    failure = keras3.run(tmp_path / "main.py")
    assert not failure, failure
    return [forms[number] for number in sorted(unfixed)]


def test_numpy_and_math_calls_keep_their_values(tmp_path, keras3):
    template = """
@tf.function(input_signature=[tf.TensorSpec([None, None], tf.float32)])
def form{number}(x):
    v, k, n = tf.reshape(x[0], [3]), tf.cast(x, tf.int32), tf.shape(x)[1]
    u = tf.cast(x, eval("'float32'"))
    return {form}
"""
    comparison = """
def compare(traced, eager):
    x = tf.constant([[-1.5, 0.5, 2.5], [1.25, -2.75, 3.0]])
    got, want = traced(x).numpy(), np.asarray(eager(x))
    assert got.shape == want.shape, "another shape"
    np.testing.assert_allclose(got, want, rtol=1e-5)
"""
    forms = listed(COMPUTED)
    assert len(judge(tmp_path, keras3, forms, template, comparison)) < len(forms) / 3


def test_random_draws_keep_their_distributions(tmp_path, keras3):
    setup = "RNG = np.random.default_rng(0)\nSIZE, MEANS = eval('3'), eval('[0.0, 0.0]')\n"
    comparison = """
import random
random.seed(0), np.random.seed(0), tf.random.set_seed(0)

def compare(traced, eager):
    got, want = (np.array([np.asarray(draw()) for _ in range(1000)]) for draw in (traced, eager))
    assert (got.shape, got.dtype.kind) == (want.shape, want.dtype.kind), "another shape or type"
    for statistic in (np.mean, np.std):
        np.testing.assert_allclose(statistic(got, 0), statistic(want, 0), atol=0.25 * want.std(0).max())
    np.testing.assert_allclose(got.reshape(1000, -1).mean(1).std(), want.reshape(1000, -1).mean(1).std(), rtol=0.2)
    assert want.dtype.kind == "f" or set(got.flat) == set(want.flat), "other numbers"
"""
    forms = listed(DRAWN)
    template = "\n@tf.function\ndef form{number}():\n    return {form}\n"
    assert len(judge(tmp_path, keras3, forms, template, comparison, setup)) < len(forms) / 3
