"""The old side: find inputs and weights under which the model's outputs mean something, and measure it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from .calls import Proceed, intercepting
from .errors import attempt, describe
from .inputs import RECIPES, altered, describe_inputs, generate, portable
from .job import Job
from .numbers import Tolerance, distance, output_difference, rms, to_array
from .origins import is_built_in
from .project import Project
from .records import Array, Baseline, Gradients, Run, Values
from .subject import Subject
from .verdict import CannotRun
from .weights import is_learned, revealing_value

_RTOL_BY_PRECISION = {"bfloat16": 5e-2, "float16": 1e-2}
_DEFAULT_RTOL = 1e-4
_FLAWLESS = (False, 0, False)


@dataclass
class _Trial:
    inputs: Any
    values: list[Array]
    outputs: dict[str, Values]
    gradients: Gradients | str
    with_nan: list[str]
    constant: list[str]

    @property
    def flaws(self) -> tuple[bool, int, bool]:
        gradients = [] if isinstance(self.gradients, str) else [g for g in self.gradients.weights if g is not None]
        unusable = not all(np.isfinite(g).all() for g in gradients) or (gradients and not any(map(np.any, gradients)))
        return bool(self.with_nan), len(self.constant), bool(unusable)


def measure_baseline(builder: str, project: Project, job: Job) -> Baseline:
    subject = Subject(builder, project, job)
    candidates = _runnable_inputs(subject, job.seed)
    tolerance = Tolerance(_default_rtol(subject.model) if job.rtol is None else job.rtol, job.atol)
    trial = _best_trial(subject, candidates, tolerance, job.seed)
    subject.values, inputs = trial.values, trial.inputs

    inference = subject.record(inputs)
    if output_difference(subject.outputs(inputs), trial.outputs, tolerance):
        raise CannotRun("the model gives other outputs on every run, even with TensorFlow and NumPy seeded")

    def problem_with(run: Callable[[Any], dict[str, Values]]) -> str | None:
        outputs = attempt(lambda: run(inputs))
        return outputs if isinstance(outputs, str) else output_difference(trial.outputs, outputs, tolerance)

    training = "skipped" if "training" in job.skip else attempt(lambda: subject.record(inputs, training=True))
    with _nudged_weights(subject, tolerance):
        training_noise = _training_noise(training, attempt(lambda: subject.outputs(inputs, training=True)))
        gradient_noise = _gradient_noise(trial.gradients, attempt(lambda: subject.gradients(inputs)), tolerance)
    doubt = _doubt(trial)
    return Baseline(
        inputs=inputs,
        input_specs=describe_inputs(subject.model),
        weights=[weight.record for weight in subject.weights],
        values=trial.values,
        rtol=tolerance.rtol,
        inference=inference,
        gradients=trial.gradients,
        training=training,
        training_noise=training_noise,
        gradient_noise=gradient_noise,
        predict_problem=None if "predict" in job.skip else problem_with(subject.predicted),
        reload_problem=None if "reload" in job.skip else problem_with(subject.reloaded),
        doubt=doubt,
        notes=[] if doubt else [f"{name} is constant, so its agreement shows little" for name in trial.constant],
        files=project.loaded_files(),
    )


def _runnable_inputs(subject: Subject, seed: int) -> list[Any]:
    """Inputs that the model accepts, the most revealing first."""
    if subject.given_inputs is not None:
        inputs = portable(subject.given_inputs)
        subject.create_weights(inputs)
        return [inputs]
    errors = []
    for recipe in RECIPES:
        inputs = generate(subject.model, recipe, seed)
        try:
            subject.create_weights(inputs)
        except Exception as error:
            errors.append(error)
        else:
            return [inputs, *(generate(subject.model, narrow, seed) for narrow in recipe.with_narrower_values())]
    raise CannotRun(
        f"the model fails on made-up inputs; let the builder return `model, inputs`.\n{describe(errors[0])}"
    ) from errors[0]


def _default_rtol(model: Any) -> float:
    return max(_RTOL_BY_PRECISION.get(layer.compute_dtype, _DEFAULT_RTOL) for layer in model._flatten_layers())


def _best_trial(subject: Subject, candidates: list[Any], tolerance: Tolerance, seed: int) -> _Trial:
    initial, random = subject.values, np.random.RandomState(seed)
    best, first_error = None, None
    for inputs, positive in [(inputs, positive) for inputs in candidates for positive in (False, True)]:
        subject.values = [
            np.asarray(revealing_value(weight, initial[index], random, positive), initial[index].dtype)
            if is_learned(weight)
            else initial[index]
            for index, weight in enumerate(subject.weights)
        ]
        try:
            trial = _try(subject, inputs, tolerance)
        except Exception as error:
            first_error = first_error or error
            continue
        best = trial if best is None or trial.flaws < best.flaws else best
        if best.flaws == _FLAWLESS:
            break
    if best is None:
        assert first_error
        raise CannotRun(f"the model fails with random weights.\n{describe(first_error)}") from first_error
    return best


def _try(subject: Subject, inputs: Any, tolerance: Tolerance) -> _Trial:
    _scale_kernels(subject, inputs)
    outputs = subject.outputs(inputs)
    others = attempt(lambda: subject.outputs(altered(inputs)))

    def is_constant(name: str) -> bool:
        array = outputs[name].array
        if array.size != 1 and np.unique(array).size <= 1:
            return True
        # An output that moves by little more than the tolerance would hide a fault as well.
        margin = Tolerance(min(10 * tolerance.rtol, max(tolerance.rtol, 0.05)), 10 * tolerance.atol)
        return not isinstance(others, str) and name in others and margin.agree(outputs[name], others[name])

    with_nan = [name for name, y in outputs.items() if y.array.dtype.kind in "fc" and np.isnan(y.array).any()]
    gradients = attempt(lambda: subject.gradients(inputs))
    return _Trial(inputs, subject.values, outputs, gradients, with_nan, list(filter(is_constant, outputs)))


def _scale_kernels(subject: Subject, inputs: Any) -> None:
    """Fit each kernel to the size of its input, so that a deep model neither fades out nor saturates."""
    pending = {
        id(weight.layer): index
        for index, weight in enumerate(subject.weights)
        if weight.record.role in ("kernel", "depthwise_kernel") and is_built_in(weight.layer) and is_learned(weight)
    }

    def scale(layer: Any, proceed: Proceed, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if id(layer) in pending and args and isinstance(args[0], tf.__internal__.EagerTensor):
            index, size = pending.pop(id(layer)), rms(to_array(args[0]))
            if size > 1e-4:
                subject.values[index] = subject.values[index] / size
                variable = subject.weights[index].variable
                variable.assign(tf.cast(subject.values[index], variable.dtype))
        return proceed(*args, **kwargs)

    with intercepting(scale):
        subject.outputs(inputs)


@contextlib.contextmanager
def _nudged_weights(subject: Subject, tolerance: Tolerance) -> Iterator[None]:
    """Weights that are off by somewhat more than rounding, to see how much the model amplifies that."""
    exact, random = subject.values, np.random.RandomState(0)
    step = min(tolerance.rtol, _default_rtol(subject.model)) / 10
    subject.values = [
        values * (1 + step * random.normal(size=values.shape)) if is_learned(subject.weights[index]) else values
        for index, values in enumerate(exact)
    ]
    try:
        yield
    finally:
        subject.values = exact


def _training_noise(training: Run | str, nudged: dict[str, Values] | str) -> dict[str, float]:
    if isinstance(training, str) or isinstance(nudged, str):
        return {}
    return {name: distance(values, nudged.get(name, values)) for name, values in training.outputs.items()}


def _gradient_noise(gradients: Gradients | str, nudged: Gradients | str, tolerance: Tolerance) -> float:
    if isinstance(gradients, str) or isinstance(nudged, str):
        return 0.0
    floor = tolerance.gradient_floor(gradients.weights)
    exact, moved = [*gradients.weights, *gradients.inputs], [*nudged.weights, *nudged.inputs]
    pairs = [(g, moved[index]) for index, g in enumerate(exact) if g is not None and moved[index] is not None]
    return max((rms(g - other) / rms(g) for g, other in pairs if rms(g) > 100 * floor), default=0.0)


def _doubt(trial: _Trial) -> str | None:
    advice = "let the builder return the model with realistic inputs"
    if not any(values.array.size for values in trial.outputs.values()):
        return "the old model returns no values to compare"
    if trial.with_nan:
        return f"{trial.with_nan[0]} of the old model holds NaN, which proves nothing; {advice}"
    if len(trial.constant) == len(trial.outputs):
        return f"the old model's outputs are constant within the tolerance, which proves nothing; {advice}"
    return None
