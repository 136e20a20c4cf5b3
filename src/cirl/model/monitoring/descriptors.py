"""A few numbers for each sensor that a person can picture, by which a recording is compared with training."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cirl.model.confounders.encoding import is_category
from cirl.model.confounders.response import label_basis, residuals
from cirl.model.core.arrays import Array, inverse_or_zero
from cirl.model.core.parts import Part
from cirl.model.data.training_set import TrainingSet
from cirl.model.preprocessing.bins import span_means

DIFFERENCES = (
    ("reads lower", "reads higher"),
    ("moves less", "moves more"),
    ("reads lower against {other}", "reads higher against {other}"),
    ("takes another course in time",) * 2,
)
"""For each kind of descriptor, what a low and a high value mean."""
RATIO = 2
_WINDOWS = 8
_DIRECTIONS = 3
_SWAMPED = 0.3  # the share of the variance within classes from which a confounder's effect is taken out
_CARRIED_OVER = 0.7  # of that effect must hold in groups that it was not fitted to
_FORGIVEN = 8.0  # standard deviations of that effect; clean air lies further out along it


@dataclass(frozen=True, eq=False)
class SensorDescriptors(Part):
    """Of each channel: its level, its swing, its ratio to the channel before, and its course in a few windows.

    Where water swamps the odour, its effect is taken out. A wet day is then no strange odour, and hides none.
    """

    spread: np.ndarray
    """(channels, 1): undoes the standardising, so that a difference of two channels is the log of their ratio."""
    least_swing: np.ndarray
    centre: np.ndarray | None = None
    reading: np.ndarray | None = None
    """(values, directions): reads how far a recording lies along each direction of the confounder's effect."""
    effect: np.ndarray | None = None

    @classmethod
    def fit(cls, bins: np.ndarray, spread: np.ndarray, data: TrainingSet) -> Self:
        plain = cls(spread, 0.05 * np.median(bins.std(axis=2, keepdims=True), axis=0) + 1e-3)
        numeric = [block for name, block in data.encoded.items() if not is_category(data.columns[name])]
        measured = np.nan_to_num(np.hstack([np.empty((len(data), 0)), *numeric]))
        if len(data) < 10 * measured.shape[1] or not measured.size:
            return plain
        values, labels = plain(bins).astype(float), label_basis(data.target)
        within = residuals(values, labels)
        scale = within.std(axis=0)
        within *= inverse_or_zero(scale, 1e-5)
        basis, sizes, _ = np.linalg.svd(residuals(measured, labels), full_matrices=False)
        _, strengths, directions = np.linalg.svd(basis[:, sizes > 1e-6].T @ within, full_matrices=False)
        # With few sessions, the drift between them can pass for an effect of the confounder.
        if np.sum(strengths**2) <= _SWAMPED * np.sum(within**2) or data.trust(within).min() < _CARRIED_OVER:
            return plain
        directions = directions[:_DIRECTIONS]
        usual = (within @ directions.T).std(axis=0) + 1e-9
        reading = directions.T * inverse_or_zero(scale, 1e-5)[:, None] / usual
        return replace(plain, centre=values.mean(axis=0), reading=reading, effect=directions * usual[:, None] * scale)

    def __call__(self, bins: Array) -> Array:
        """(batch, channels * descriptors)"""
        xp, (_, channels, length) = bins.__array_namespace__(), bins.shape
        level = xp.mean(bins, axis=2, keepdims=True)
        swing = xp.sqrt(xp.mean((bins - level) ** 2, axis=2, keepdims=True) + 1e-12) + self.least_swing
        windows = xp.reshape(bins - level, (-1, length)) @ span_means(length, min(_WINDOWS, length))
        course = xp.reshape(windows, (-1, channels, windows.shape[1])) / swing
        ratio = level * self.spread - (level * self.spread)[:, np.roll(np.arange(channels), 1)]
        values = xp.reshape(xp.concat([level, xp.log(swing), ratio, course], axis=2), (len(bins), -1))
        if self.reading is None:
            return values
        return values - xp.clip((values - self.centre) @ self.reading, -_FORGIVEN, _FORGIVEN) @ self.effect


def descriptor_kinds(count: int) -> np.ndarray:
    """The place in `DIFFERENCES` of each of a channel's descriptors."""
    return np.minimum(np.arange(count), len(DIFFERENCES) - 1)
