"""Recalibrating a quantity from a few recordings whose true values are known: an offset, and with enough a gain."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from cirl.model.adaptation.outcome import Outcome, encoded
from cirl.model.data.training_set import TrainingSet
from cirl.model.inference.heads import QuantityHead
from cirl.model.inference.pipeline import InferencePipeline

_EVIDENCE = 2.0  # standard errors; a smaller offset or gain is taken for chance
_TRAINING_WORTH = 3  # recordings: what training's held-out error counts for, against the scatter of the new ones
_UNKNOWN_ERROR = 0.25  # standard deviations, for a model that does not say how it scored
_GAINS = (0.2, 5.0)
_MOST_FOLDS = 20


def recalibrate(pipeline: InferencePipeline, data: TrainingSet, labels: np.ndarray, score: float | None) -> Outcome:
    """`labels` are (recordings, quantities), and `score` is training's held-out R².

    The outcome's scores are root mean squared errors, in the first quantity's own unit.
    """
    head = pipeline.head
    assert isinstance(head, QuantityHead)
    said, half = _readings(pipeline, data)
    said, truth = (said - head.mean) / head.spread, (labels - head.mean) / head.spread
    usual_error = _UNKNOWN_ERROR if score is None else max(1 - score, 0) ** 0.5
    (gain, offset), errors, after = _line(said, truth, usual_error), said - truth, None
    before = np.sqrt(np.mean(errors**2, axis=0))
    if len(said) > 1:
        units = data.groups if data.groups is not None and data.independent_units > 2 else np.arange(len(said))
        folds, held_errors = np.unique(units, return_inverse=True)[1] % _MOST_FOLDS, np.empty_like(said)
        for held in (folds == fold for fold in np.unique(folds)):
            own_gain, own_offset = _line(said[~held], truth[~held], usual_error)
            held_errors[held] = own_gain * said[held] + own_offset - truth[held]
        after = np.sqrt(np.mean(held_errors**2, axis=0))
        better = after < before
        gain, offset, errors = np.where(better, gain, 1), offset * better, np.where(better, held_errors, errors)
    moved = replace(head, mean=head.mean + offset * head.spread, spread=gain * head.spread)
    if half is not None and len(said) > 2:
        moved = _widened(moved, errors * head.spread / (gain * half))
    scores = [None if each is None else float(each[0] * head.spread[0]) for each in (before, after)]
    changed = bool(np.any((gain != 1) | (offset != 0)))
    return Outcome(replace(pipeline, head=moved.astype(np.float32)), changed, scores[0], scores[1])


def _readings(pipeline: InferencePipeline, data: TrainingSet) -> tuple[np.ndarray, np.ndarray | None]:
    """The answers, free to fall below zero so that an offset shows in full, and half the widths of their intervals."""
    head, meter = pipeline.in_double.head, pipeline.meter
    assert isinstance(head, QuantityHead)
    if head.calibrated is not None:
        head = replace(head, calibrated=head.calibrated - np.array([[np.abs(head.calibrated).max() + 1], [0]]))
    traces = meter.traces(data.columns, len(data), pipeline.steps) if meter and data.columns else None
    reading = head.reading(encoded(pipeline, data.raw), traces)
    return reading.answer, None if reading.upper is None else reading.upper - reading.answer


def _widened(head: QuantityHead, misses: np.ndarray) -> QuantityHead:
    """With wider intervals, if the errors as `misses` of half an interval are clearly larger than those allow."""
    needed = np.sqrt(np.mean(misses**2, axis=0)) * NormalDist().inv_cdf((1 + head.coverage) / 2)
    factors = np.where(needed > 1 + _EVIDENCE / np.sqrt(len(misses)), needed, 1)
    intervals, metered = (
        tuple(replace(each, scores=each.scores * factor) for each, factor in zip(kind, factors, strict=False))
        for kind in (head.intervals, head.metered_intervals)
    )
    return replace(head, intervals=intervals, metered_intervals=metered)


def _line(said: np.ndarray, truth: np.ndarray, usual_error: float) -> tuple[np.ndarray, np.ndarray]:
    """The gain and the offset, each shrunk by the share of it that chance would explain."""
    count, middle, errors = len(said), said.mean(axis=0), truth - said

    def noise(left: np.ndarray, fitted: int) -> np.ndarray:
        return (_TRAINING_WORTH * usual_error**2 + np.sum(left**2, axis=0)) / (_TRAINING_WORTH + count - fitted)

    def shrunk(estimate: np.ndarray, variance: np.ndarray) -> np.ndarray:
        chance = _EVIDENCE**2 * variance * (1 + 3 / count)  # errors have long tails, which a few recordings may be in
        return estimate * np.maximum(0, 1 - chance / (estimate**2 + 1e-30))

    offset, span = errors.mean(axis=0), np.sum((said - middle) ** 2, axis=0) + 1e-12
    variance, slope = noise(errors - offset, 1), np.zeros_like(offset)
    if count > 2:
        slope = np.sum((said - middle) * errors, axis=0) / span
        about_line = noise(errors - offset - slope * (said - middle), 2)
        # A wrong gain does harm in proportion to the distance from these recordings, so it needs more evidence.
        variance, slope = np.minimum(variance, about_line), shrunk(slope, 2 * about_line / span)
    gain = np.clip(1 + slope, *_GAINS)
    return gain, shrunk(offset, variance / count) - (gain - 1) * middle
