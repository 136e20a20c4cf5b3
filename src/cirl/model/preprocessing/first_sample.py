"""Many drivers, the BME680's among them, give a first sample that is zero or several times too large."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cirl.model.core.arrays import Array
from cirl.model.core.parts import Part

_WILD_JUMP = 0.25  # a fall to zero is a jump of 1, and a doubling one of a third


@dataclass(frozen=True, eq=False)
class FirstSampleFilter(Part):
    """Takes a first sample for missing if its jump to the second is unlike training's. Arrays are (channels, 1)."""

    median_jump: np.ndarray
    tolerance: np.ndarray

    @classmethod
    def fit(cls, raw: np.ndarray) -> Self | None:
        """None for recordings so short that they cannot spare a sample."""
        if raw.shape[2] < 4:
            return None
        jumps = np.nan_to_num(_jump(raw))
        median = np.median(jumps, axis=0)
        return cls(median, _WILD_JUMP + 3 * np.median(np.abs(jumps - median), axis=0))

    def __call__(self, raw: Array) -> Array:
        xp = raw.__array_namespace__()
        wild = xp.abs(_jump(raw) - self.median_jump) > self.tolerance
        return xp.concat([xp.where(wild, np.nan, raw[:, :, :1]), raw[:, :, 1:]], axis=2)


def _jump(raw: Array) -> Array:
    """Between -1 and 1, whatever the unit."""
    xp = raw.__array_namespace__()
    first, second = raw[:, :, :1], raw[:, :, 1:2]
    return (first - second) / (xp.abs(first) + xp.abs(second) + 1e-30)
