"""From `z_task` to an answer."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cirl.model.core.arrays import Array, softmax
from cirl.model.core.parts import Encoding, Part
from cirl.model.family import Correction, Readout
from cirl.model.intervals import Interval

_MARGIN = 0.05  # of the calibrated range, so that the noise on the largest dose does not put it beyond


@dataclass(frozen=True, eq=False)
class ClassHead(Part):
    readout: Readout
    log_priors: np.ndarray
    """Added to the logits for the probabilities."""
    decision_bias: np.ndarray
    """Added to the logits for the answer, which need not be the most probable class."""

    def __call__(self, task: Array) -> tuple[Array, Array]:
        """The probabilities (batch, classes), and the position of the class to answer."""
        logits = self.readout(task)
        return softmax(logits + self.log_priors), task.__array_namespace__().argmax(logits + self.decision_bias, axis=1)

    def columns(self, verdict: Any, refused: np.ndarray, classes: Any) -> dict[str, Any]:
        """Of `assess`: all but `status`."""
        prediction, answer = classes.astype(object)[verdict.choice], verdict.answer
        prediction[refused] = "unknown"
        return {"prediction": prediction, **{f"p_{name}": each for name, each in zip(classes, answer.T, strict=True)}}


class Reading(NamedTuple):
    """A quantity's answers (batch, quantities), with all that says how far to trust them."""

    answer: Array
    lower: Array | None = None
    upper: Array | None = None
    beyond: Array | None = None
    """(batch,): whether any quantity lies outside the calibrated range."""
    confounder_used: Array | None = None
    """(batch,) 1 or 0"""


@dataclass(frozen=True, eq=False)
class QuantityHead(Part):
    """The fields with defaults are absent from a model of the first release, which gives bare answers."""

    readout: Readout
    mean: np.ndarray
    spread: np.ndarray
    names: tuple[str, ...] = ()
    """Of the quantities, if there are several."""
    calibrated: np.ndarray | None = None
    """(2, quantities): the least and the greatest value in training."""
    coverage: float = 0.9
    intervals: tuple[Interval, ...] = ()
    correction: Correction | None = None
    metered_intervals: tuple[Interval, ...] = ()

    def __call__(self, task: Array) -> tuple[Array, None]:
        return self._floored(self.readout(task) * self.spread + self.mean), None

    def reading(self, encoding: Encoding, confounder: Array | None = None) -> Reading:
        """`confounder` is the input of `correction.meter`."""
        if self.calibrated is None:
            return Reading(self(encoding.task)[0])
        xp, task = encoding.task.__array_namespace__(), encoding.task
        used = xp.zeros_like(task[:, 0])
        if metered := self.correction is not None and confounder is not None:
            task, used = self.correction(encoding, confounder)
        standard = self.readout(task)
        half = self._half_widths(self.intervals, standard, encoding)
        if metered:
            half = xp.where(used[:, None] > 0, self._half_widths(self.metered_intervals, standard, encoding), half)

        unfloored, (least, greatest) = standard * self.spread + self.mean, self.calibrated
        answer, margin = self._floored(unfloored), _MARGIN * (greatest - least)
        # A blank may read below zero by its noise, but not by more than its interval.
        beyond = (answer > greatest + margin) | (answer < least - margin) | (unfloored + half < least - margin)
        beyond = xp.max(xp.astype(beyond, answer.dtype), axis=1) > 0
        return Reading(answer, self._floored(answer - half), answer + half, beyond, xp.astype(used, xp.int32))

    def columns(self, verdict: Any, refused: np.ndarray, classes: Any) -> dict[str, Any]:
        """Of `assess`. With several quantities, each one's name follows `prediction`, `lower` and `upper`."""
        kinds = {"prediction": verdict.answer, "lower": verdict.lower, "upper": verdict.upper}
        columns = {
            kind + suffix: np.where(refused, np.nan, values[:, at])
            for at, suffix in enumerate([f"_{name}" for name in self.names] or [""])
            for kind, values in kinds.items()
            if values is not None
        }
        used = verdict.confounder_used
        return columns if used is None else columns | {"confounder_used": (used > 0) & ~refused}

    def beyond_reasons(self, answers: np.ndarray) -> list[str]:
        """For each answer that is beyond the calibration, the range of the quantity that lies furthest outside."""
        assert self.calibrated is not None
        (least, greatest), names = self.calibrated, self.names or ("the quantity",)
        worst = (np.maximum(answers - greatest, least - answers) / np.maximum(greatest - least, 1e-30)).argmax(axis=1)
        return [f"{names[at]} was calibrated from {least[at]:z.4g} to {greatest[at]:z.4g}" for at in worst]

    def _half_widths(self, intervals: tuple[Interval, ...], standard: Array, encoding: Encoding) -> Array:
        halves = [each(standard[:, at], encoding.features, self.coverage) for at, each in enumerate(intervals)]
        return standard.__array_namespace__().stack(halves, axis=1) * self.spread

    def _floored(self, values: Array) -> Array:
        """A quantity that was never negative in training is not answered below zero."""
        if self.calibrated is None:
            return values
        xp = values.__array_namespace__()
        return xp.where(self.calibrated[0] >= 0, xp.maximum(values, 0.0), values)
