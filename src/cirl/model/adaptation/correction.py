"""The two steps by which a linear model moves: a shift of its sensors, and a ridge correction of its last layer."""

from dataclasses import replace
from typing import Any

import numpy as np

from cirl.model.core.arrays import inverse_or_zero
from cirl.model.core.parts import Dense
from cirl.model.core.ridge import solve_shrunk
from cirl.model.inference.memory import ClassMemory
from cirl.model.inference.pipeline import InferencePipeline

RIDGE = 0.1  # in recordings: one of each class moves the model most of the way
_SHARED = 0.3  # how much any two recordings tell of each other, however unlike they are
_GROSS = 2.0  # standard deviations


def without_gross_shift(pipeline: InferencePipeline, offset: np.ndarray, variance: np.ndarray) -> InferencePipeline:
    """Takes an `offset` (channels,) out of the standardised responses, as far as it is beyond their usual `variance`.

    Ranked features saturate outside training's range, where no correction of the last layer could read them.
    """
    surprise = np.mean(offset**2 * inverse_or_zero(variance))
    if pipeline.baseline or surprise <= _GROSS**2:  # with an ambient phase, levels are already relative to it
        return pipeline
    scaler = pipeline.scaler
    centre = scaler.centre + (offset * (1 - (_GROSS**2 / surprise) ** 2))[:, None] * scaler.spread
    preprocessor = replace(pipeline.preprocessor, scaler=replace(scaler, centre=centre.astype(np.float32)))
    return replace(pipeline, preprocessor=preprocessor)


def ridge_correction(
    memory: ClassMemory,
    features: np.ndarray,
    errors: np.ndarray,
    ridge: float = RIDGE,
    shared: float = _SHARED,
    emphasis: Any = 1.0,
) -> Dense:
    """A layer that gives about `errors` at these `features`, and little along the directions of training's noise.

    `emphasis` is a factor on each feature, and `shared` the weight of a constant beside them.
    """
    scale, noise = (
        np.reshape(emphasis, -1) * features.shape[1] ** -0.5,
        memory.noise,
    )
    constant = np.repeat([shared**0.5, 0], [len(features), len(noise)])
    rows = np.column_stack([np.vstack([features, noise]) * scale, constant])
    (weight,) = solve_shrunk(rows, rows[: len(errors)].T @ errors, [ridge])
    return Dense(weight[:-1] * scale[:, None], weight[-1] * shared**0.5)


def corrected(pipeline: InferencePipeline, correction: Dense, kept: float = 1.0) -> InferencePipeline:
    """The pipeline whose `z_task` is `kept` times the old one, plus the correction."""
    encoder: Any = pipeline.encoder
    task = Dense(kept * encoder.task.weight + correction.weight, kept * encoder.task.bias + correction.bias)
    return replace(pipeline, encoder=replace(encoder, task=task.astype(np.float32)))


def mean_levels(bins: Any) -> np.ndarray:
    """(recordings, channels)"""
    return np.mean(bins, axis=2)
