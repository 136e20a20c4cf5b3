"""Adapting a classifier to a session without labels, which must hold the classes in about training's shares."""

from dataclasses import replace

import numpy as np

from cirl.errors import CirlError
from cirl.model.adaptation.correction import corrected, mean_levels, ridge_correction, without_gross_shift
from cirl.model.adaptation.outcome import Outcome, choices, encoded
from cirl.model.core.arrays import sample, softmax
from cirl.model.core.parts import Dense
from cirl.model.core.ridge import principal_axes
from cirl.model.data.training_set import TrainingSet
from cirl.model.family import Learned, Readout
from cirl.model.inference.memory import ClassMemory
from cirl.model.inference.pipeline import InferencePipeline

_RECORDINGS_A_CLASS = 2
_LEAST_RECORDINGS = 10
_LEAST_SPREAD = 0.55  # of the spread between training's classes
_SHARPNESS = 3.0  # the standard deviation of a recording's logits, when its class is guessed
_NOISE_DIRECTIONS = 16
_MOST_ROWS, _MOST_TRIALS = 256, 8


def remember(data: TrainingSet, learned: Learned) -> ClassMemory:
    """The memory of a default classifier, with how adapting without labels fared on its held-out groups."""
    task, features, bins = learned.encoding.task, np.asarray(learned.encoding.features), learned.encoding.bins
    averaging, levels = (data.target / data.target.sum(axis=0)).T.astype(np.float32), mean_levels(bins)
    means, class_levels = averaging @ features, averaging @ levels
    rows = sample(np.arange(len(data)), _MOST_ROWS)
    within = features[rows] - means[data.strata[rows]]
    axes = principal_axes(within, _NOISE_DIRECTIONS).astype(np.float32)
    memory = ClassMemory(
        averaging @ task,
        data.target.mean(axis=0),
        class_levels,
        np.mean((levels - class_levels[data.strata]) ** 2, axis=0) + 0.02 * levels.var(axis=0),
        means,
        (axes * np.sqrt(np.mean((within @ axes) ** 2, axis=0))).T,
        float(np.mean(learned.readout(task).argmax(axis=1) != data.strata)),
    )
    largest = np.argsort(-memory.shares)[:_MOST_TRIALS]
    spread = max(_guessed(memory, learned.readout, task[data.strata == each])[1] for each in largest)
    return replace(memory, unlabelled_gain=_trial(memory, data, learned), one_class_spread=spread).astype(np.float32)


def adapt_unlabelled(pipeline: InferencePipeline, raw: np.ndarray) -> Outcome:
    memory = pipeline.memory
    if memory is None:
        raise CirlError("Only a default classifier can adapt without labels. Label a few recordings.")
    if memory.unlabelled_gain is not None and memory.unlabelled_gain < 0:
        raise CirlError(
            "Adapting without labels was tried on this model's held-out training groups, and lowered their accuracy "
            f"by {-memory.unlabelled_gain:.2f}. Label a few recordings of each class."
        )
    if len(raw) < (least := max(_LEAST_RECORDINGS, _RECORDINGS_A_CLASS * len(memory.shares))):
        raise CirlError(
            f"Adapting without labels needs {least} recordings or more, of every class; these are {len(raw)}."
        )
    centre = memory.shares @ memory.levels
    offset = mean_levels(encoded(pipeline, raw).bins).mean(axis=0) - centre
    # A session of one class is off centre too, by as much as the classes lie apart.
    apart = np.max((memory.levels - centre) ** 2, axis=0)
    pipeline = without_gross_shift(pipeline, offset, memory.level_variance + apart / 4)
    encoding = encoded(pipeline, raw)
    guesses, spread = _guessed(memory, pipeline.head.readout, encoding.task)
    if spread < max(_LEAST_SPREAD, 1.25 * memory.one_class_spread):
        raise CirlError(
            f"These recordings look lopsided: they spread {spread:.0%} as far as training's classes do, as one or a "
            "few classes would. Adapting without labels needs every class, in about training's shares. Record the "
            "others too, or label a few recordings."
        )
    correction = _session_correction(memory, np.asarray(encoding.features), encoding.task, guesses)
    pipeline = corrected(pipeline, correction)
    return Outcome(pipeline, True, classes=choices(pipeline, raw))


def _guessed(memory: ClassMemory, readout: Readout, task: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights (classes, recordings) that average each class's likely recordings, given training's shares.

    Then how far those averages lie apart, as a share of the distance between training's classes.
    """
    logits, typical = readout(task), readout(memory.codes)
    logits, typical = logits - logits.mean(axis=0), typical - memory.shares @ typical
    logits, typical = (each - each.mean(axis=1, keepdims=True) for each in (logits, typical))
    chances = softmax(logits * (_SHARPNESS / (logits.std(axis=1).mean() + 1e-12)).astype(float)) + 1e-12
    for _ in range(30):  # Sinkhorn's scaling, until each class has its share
        chances *= memory.shares / chances.mean(axis=0)
        chances /= chances.sum(axis=1, keepdims=True)
    guesses = (chances / chances.sum(axis=0)).T
    agreement, full = (memory.shares @ np.sum(each * typical, axis=1) for each in (guesses @ logits, typical))
    return guesses, float(agreement / (full + 1e-12))


def _session_correction(memory: ClassMemory, features: np.ndarray, task: np.ndarray, guesses: np.ndarray) -> Dense:
    """Centres the session's `z_task` on training's, and draws each guessed class to its place."""
    centre, shift = features.mean(axis=0), memory.shares @ memory.codes - task.mean(axis=0)
    layer = ridge_correction(memory, guesses @ features - centre, memory.codes - guesses @ task - shift)
    return Dense(layer.weight, layer.bias + shift - centre @ layer.weight)


def _trial(memory: ClassMemory, data: TrainingSet, learned: Learned) -> float | None:
    """The gain in accuracy over the held-out groups that are whole sessions, if there are two or more."""
    held, classes = learned.held_out, len(memory.shares)
    if data.groups is None or not held.unseen:
        return None
    groups, strata, gains = data.groups[held.rows], data.strata[held.rows], list[np.ndarray]()
    for group in np.flatnonzero(np.bincount(groups) >= _RECORDINGS_A_CLASS * classes):
        rows = np.flatnonzero(groups == group)
        if len(set(strata[rows])) >= max(2, 0.6 * classes) and len(gains) < _MOST_TRIALS:
            task, features = held.task[rows], np.asarray(learned.encoding.features)[held.rows[rows]]
            correction = _session_correction(memory, features, task, _guessed(memory, learned.readout, task)[0])
            before, after = (learned.readout(each).argmax(axis=1) for each in (task, task + correction(features)))
            gains.append((after == strata[rows]).astype(float) - (before == strata[rows]))
    return float(np.concatenate(gains).mean()) if len(gains) > 1 else None
