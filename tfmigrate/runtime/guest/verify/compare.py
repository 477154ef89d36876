"""The new side: give the model the old one's weights and inputs, and compare them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .divergence import first_divergence
from .errors import attempt, brief
from .inputs import describe_inputs
from .job import Job
from .numbers import Tolerance, distance, output_difference, rms, summarize
from .project import Project
from .records import Array, Baseline, Call, Run, Values, Weight
from .subject import Subject
from .verdict import Check, Place, Verdict
from .weights import pair_weights

_PLACES_SHOWN = 3
_MOST_GRADIENT_NOISE = 0.1


def compare_with_baseline(builder: str, old: Baseline, project: Project, job: Job) -> Verdict:
    comparison = _Comparison(old, Subject(builder, project, job), project, Tolerance(old.rtol, job.atol))
    checks = list(comparison.checks(job.skip))
    notes = [*old.notes, *comparison.notes]
    if project.loaded_files() == old.files:
        notes.append(
            "both sides ran the same source; if the migration is committed, pass --before-ref with an older one"
        )
    if any(check.status == "different" for check in checks):
        return Verdict(builder, "different", checks, notes)
    return (
        Verdict(builder, "inconclusive", checks, [old.doubt, *notes])
        if old.doubt
        else Verdict(builder, "same", checks, notes)
    )


class _Comparison:
    def __init__(self, old: Baseline, subject: Subject, project: Project, tolerance: Tolerance) -> None:
        self._old, self._subject, self._project, self._tolerance = old, subject, project, tolerance
        self.notes: list[str] = []
        subject.create_weights(old.inputs)
        self._weights = [weight.record for weight in subject.weights]
        self._pairs = pair_weights(old.weights, self._weights)
        for old_index, new_index in self._pairs.items():
            subject.values[new_index] = old.values[old_index]
        self._inference = subject.record(old.inputs)
        self._with_gradient: set[int] = set()

    def checks(self, skip: list[str]) -> Iterator[Check]:
        outputs = self._outputs()

        def optional(name: str, check: Callable[[], Check], needs_same_outputs: bool = False) -> Check:
            if name in skip:
                return Check(name, "skipped", "as --skip asks")
            if needs_same_outputs and outputs.status == "different":
                return Check(name, "skipped", "the outputs already differ")
            return check()

        yield outputs
        yield self._dtypes()
        yield self._trainable_weights()
        yield from self._fixed_weights()
        yield optional("gradients", self._gradients, needs_same_outputs=True)
        if outputs.status != "different":
            yield from self._layers_without_gradient()
        yield optional("training", self._training, needs_same_outputs=True)
        if self._old.inference.losses.array or self._inference.losses.array:
            yield optional("losses", self._losses, needs_same_outputs=True)
        yield optional("predict", self._predict)
        yield optional("reload", self._reload)

    def _outputs(self) -> Check:
        old, new = self._old.inference, self._inference
        if difference := output_difference(old.outputs, new.outputs, self._tolerance):
            return Check("outputs", "different", difference, first_divergence(old, new, self._tolerance, self._project))
        count = sum(values.array.size for values in old.outputs.values())
        detail = f"{count:,} values in {_counted(len(old.outputs), 'tensor')}, rtol {self._tolerance.rtol:g}"
        return Check("outputs", "skipped" if self._old.doubt else "same", detail)

    def _dtypes(self) -> Check:
        old, new = self._old.inference, self._inference
        both = [
            (name, values.dtype, new.outputs[name].dtype) for name, values in old.outputs.items() if name in new.outputs
        ]
        specs = describe_inputs(self._subject.model)
        if specs and self._old.input_specs:
            both.append(("inputs", ", ".join(self._old.input_specs), ", ".join(specs)))
        both += [(a.label, a.initial.dtype, b.initial.dtype) for a, b in self._paired() if a.trainable]
        if changes := [f"{name}: {before} became {after}" for name, before, after in both if before != after]:
            return Check("dtypes", "different", summarize(changes), self._dtype_places())
        return Check("dtypes", "same", ", ".join(sorted({values.dtype for values in old.outputs.values()})))

    def _dtype_places(self) -> list[Place]:
        old, new = self._old.inference, self._inference
        if all(values.dtype == old.outputs.get(name, values).dtype for name, values in new.outputs.items()):
            return []
        return first_divergence(old, new, self._tolerance, self._project, dtypes_count=True)

    def _trainable_weights(self) -> Check:
        faults: list[tuple[Weight, str]] = []
        for old, new in self._paired():
            if old.trainable and not new.tracked:
                faults.append((new, "is a tf.Variable, which Keras 3 neither trains nor saves; use add_weight"))
            elif old.trainable != new.trainable:
                faults.append((new, "is no longer trainable" if old.trainable else "has become trainable"))
        for weights, paired, fault in (
            (self._old.weights, set(self._pairs), "has no counterpart in the new model"),
            (self._weights, set(self._pairs.values()), "has no counterpart in the old model"),
        ):
            faults += [
                (weight, fault) for index, weight in enumerate(weights) if weight.trainable and index not in paired
            ]
        before, after = _count_trainable(self._old.weights), _count_trainable(self._weights)
        if not faults:
            return Check("trainable weights", "same", after)
        return Check("trainable weights", "different", f"{before} before, {after} after", _places(faults))

    def _fixed_weights(self) -> Iterator[Check]:
        """Copying the old values would hide a table that is now computed wrongly, or weights that no longer load."""
        own = [(old, new) for old, new in self._paired() if old.by_user and new.by_user]
        own = [(old, new) for old, new in own if old.trainable == new.trainable and not new.is_counter]
        changed = [(new, text) for old, new in own if (text := self._tolerance.difference(old.initial, new.initial))]
        if restarted := [weight.label for weight, _ in changed if weight.trainable]:
            self.notes.append(f"these weights start from other values than before: {summarize(restarted)}")
        if faults := [(weight, f"holds other values: {text}") for weight, text in changed if not weight.trainable]:
            yield Check("fixed weights", "different", summarize([w.label for w, _ in faults]), _places(faults))
        elif count := sum(not new.trainable for _, new in own):
            yield Check("fixed weights", "same", _counted(count, "tensor"))

    def _gradients(self) -> Check:
        old = self._old.gradients
        if isinstance(old, str):
            return Check("gradients", "skipped", f"they fail on Keras 2 too: {old}")
        new = attempt(lambda: self._subject.gradients(self._old.inputs))
        if isinstance(new, str):
            return Check("gradients", "different", f"they now fail: {new}")
        floor = self._tolerance.gradient_floor(old.weights)
        self._with_gradient = {index for index, g in enumerate(old.weights) if g is not None and rms(g) > 10 * floor}
        faults = [
            (self._weights[new_index], text)
            for old_index, new_index in reversed(self._pairs.items())
            if self._old.weights[old_index].trainable
            and (text := self._gradient_difference(old.weights[old_index], new.weights[new_index], floor))
        ]
        texts = [f"{weight.label} {text}" for weight, text in faults]
        for index, given in enumerate(tf.nest.flatten(self._old.inputs)):
            # At an input of exactly zero, abs, relu and their kin may take either slope.
            before, after = (g if g is None else g * (given != 0) for g in (old.inputs[index], new.inputs[index]))
            if text := self._gradient_difference(before, after, self._tolerance.atol):
                texts.append(f"input {index} {text}")
        if texts:
            last = [(weight, f"{text}; the cause lies in or after this layer") for weight, text in faults[:1]]
            return Check("gradients", "different", summarize(texts, shown=2), _places(last))
        found = [g for g in [*old.weights, *old.inputs] if g is not None]
        if broken := sum(not np.isfinite(g).all() for g in found):
            self.notes.append(f"the old model has NaN or infinity in {_counted(broken, 'gradient')}, left uncompared")
        if not any(map(rms, found)):
            return Check("gradients", "skipped", "the old model has none to compare")
        return Check("gradients", "same", _counted(len(found), "tensor"))

    def _gradient_difference(self, old: Array | None, new: Array | None, floor: float) -> str | None:
        """By norm: rounding can switch a single ReLU, which moves a few elements far."""
        if old is None and new is None:
            return None
        before, after = np.zeros_like(new) if old is None else old, np.zeros_like(old) if new is None else new
        if (np.isfinite(before) & ~np.isfinite(after)).any():
            return "has NaN or infinity in its gradient"
        error = rms(before.astype(np.promote_types(before.dtype, np.float32)) - after)
        share = max(self._tolerance.loosened.rtol, min(3 * self._old.gradient_noise, _MOST_GRADIENT_NOISE))
        if error <= share * rms(before) + floor:
            return None
        if not (rms(before) and rms(after)):
            return "gets no gradient any more" if rms(before) else "gets a gradient that it did not get before"
        return f"has a gradient that is off by {error / rms(before):.1%}"

    def _layers_without_gradient(self) -> Iterator[Check]:
        """An argmax or a saturated unit can swallow a fault. No gradient passes there, so look at the layers before."""
        new_outputs = _outputs_by_weight(self._inference)
        compared = set()
        for index, (call, before) in _outputs_by_weight(self._old.inference).items():
            if self._with_gradient.intersection(call.weights) or self._pairs.get(index) not in new_outputs:
                continue
            new_call, after = new_outputs[self._pairs[index]]
            compared.add(id(call))
            if difference := self._tolerance.difference(before, after):
                place = dataclasses.replace(new_call.place, note=f"diverges, unseen in the outputs: {new_call.label}")
                yield Check("inner layers", "different", f"{new_call.label}: {difference}", [place])
                return
        if compared:
            yield Check("inner layers", "same", f"{_counted(len(compared), 'layer')} that no gradient reaches")

    def _training(self) -> Check:
        old, tolerance = self._old.training, self._tolerance.loosened
        if isinstance(old, str):
            return Check("training", "skipped", f"it fails on Keras 2 too: {old}")
        new = attempt(lambda: self._subject.record(self._old.inputs, training=True))
        if isinstance(new, str):
            return Check("training", "different", f"it now fails: {new}")
        if difference := output_difference(old.outputs, new.outputs, tolerance):
            if old.outputs.keys() == new.outputs.keys() and all(
                tolerance.agree(values, new.outputs[name])
                or distance(values, new.outputs[name]) <= self._old.training_noise.get(name, -1)
                for name, values in old.outputs.items()
            ):
                return Check("training", "skipped", "rounding alone moves these outputs as far; try a larger batch")
            return Check("training", "different", difference, first_divergence(old, new, tolerance, self._project))
        return Check("training", "same", "outputs with training=True")

    def _losses(self) -> Check:
        before, after = self._old.inference.losses, self._inference.losses
        if self._tolerance.agree(before, after):
            return Check("losses", "same", f"model.losses add up to {before.array:.6g}")
        return Check(
            "losses", "different", f"model.losses added up to {before.array:.6g}, and now to {after.array:.6g}"
        )

    def _predict(self) -> Check:
        return self._other_way("predict", "as a graph", self._subject.predicted, self._old.predict_problem)

    def _reload(self) -> Check:
        check = self._other_way("reload", "after save and load", self._subject.reloaded, self._old.reload_problem)
        if check.status == "different":
            check.places = check.places or self._subject.unloadable_classes()[:_PLACES_SHOWN]
        return check

    def _other_way(
        self, name: str, how: str, run: Callable[[Any], dict[str, Values]], old_problem: str | None
    ) -> Check:
        """Another way to run the new model must give what a plain call gives, if it did for the old one."""
        places = []
        try:
            problem = output_difference(self._inference.outputs, run(self._old.inputs), self._tolerance)
        except Exception as error:
            problem, places = brief(error), self._project.failure(error).places[-1:]
        if problem and old_problem:
            return Check(name, "skipped", f"fails on Keras 2 too ({old_problem}), and on Keras 3 ({problem})")
        if problem:
            return Check(name, "different", f"worked on Keras 2, but now {how}: {problem}", places)
        return Check(name, "same", f"the same outputs {how}" + (", which failed on Keras 2" if old_problem else ""))

    def _paired(self) -> list[tuple[Weight, Weight]]:
        return [(self._old.weights[old], self._weights[new]) for old, new in self._pairs.items()]


def _outputs_by_weight(run: Run) -> dict[int, tuple[Call, Values]]:
    """The first output of each layer that has weights, under each of them, in the order of the run."""
    found: dict[int, tuple[Call, Values]] = {}

    def visit(call: Call) -> None:
        for child in call.children:
            visit(child)
        for index in call.weights if call.outputs else []:
            found.setdefault(index, (call, run.tensors[call.outputs[0]]))

    visit(run.call)
    return found


def _places(faults: list[tuple[Weight, str]]) -> list[Place]:
    return [dataclasses.replace(weight.place, note=f"{weight.label} {text}") for weight, text in faults[:_PLACES_SHOWN]]


def _count_trainable(weights: list[Weight]) -> str:
    sizes = [int(np.prod(weight.initial.shape)) for weight in weights if weight.trainable]
    return f"{_counted(sum(sizes), 'value')} in {_counted(len(sizes), 'tensor')}"


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
