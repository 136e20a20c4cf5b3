"""What a calibration curve reads: each channel's main courses in time, as they are and as logarithms."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cirl.model.core.arrays import Array, inverse_or_zero
from cirl.model.core.parts import Part
from cirl.model.preprocessing.bins import main_courses

KNEE = 0.1
"""This share of a typical value is added before a logarithm is taken, so that zero has one."""
_COURSES = 8


@dataclass(frozen=True, eq=False)
class TimeCourses(Part):
    """Takes relative changes (batch, channels, bins) to (batch, channels * courses). Each channel has variance 1."""

    logged: np.ndarray | None
    """(channels, 1): 1 where the logarithm is taken."""
    centre: np.ndarray
    gain: np.ndarray
    courses: np.ndarray

    @classmethod
    def fit(cls, change: np.ndarray, *, logarithmic: bool) -> Self:
        # A channel that changes sign, as an electrochemical cell's does, has no logarithm.
        logged = (change.min(axis=(0, 2))[:, None] > -1.001).astype(float) if logarithmic else None
        values = _scaled(change, logged)
        centre, gain = values.mean(axis=0), inverse_or_zero(np.sqrt(values.var(axis=0).sum(axis=1, keepdims=True)))
        return cls(logged, centre, gain, main_courses((values - centre) * gain, min(_COURSES, change.shape[2])))

    def __call__(self, change: Array) -> Array:
        standard = (_scaled(change, self.logged) - self.centre) * self.gain
        return change.__array_namespace__().reshape(standard @ self.courses, (len(change), -1))


def _scaled(change: Array, logged: np.ndarray | None) -> Array:
    if logged is None:
        return change
    xp = change.__array_namespace__()
    return xp.where(logged > 0, xp.log1p(xp.maximum(change, -1.0) / (1 + KNEE)), change)


class Inputs(NamedTuple):
    """Each is (batch, numbers), and ends with the measured confounders where a curve reads them."""

    linear: Array
    logarithmic: Array
    place: Array
    """The leading principal components of `linear`, largest first."""

    @classmethod
    def of(cls, features: Array, width: int, measured: Array | None = None) -> "Inputs":
        """From the encoder's features, whose first two blocks have this width."""
        xp, blocks = features.__array_namespace__(), (slice(width), slice(width, 2 * width), slice(2 * width, None))
        if measured is None:
            return cls(*(features[:, block] for block in blocks))
        return cls(*(xp.concat([features[:, block], measured], axis=1) for block in blocks))

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(*(each[rows] for each in self))
