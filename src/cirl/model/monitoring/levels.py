"""The level at which each sensor read in training, from which drift is measured."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from cirl.model.core.arrays import in_chunks, present_mean, split_missing
from cirl.model.core.parts import Part

_TAIL = 0.05


@dataclass(frozen=True, eq=False)
class UsualLevels(Part):
    """Each sensor's level in its own unit. A period whose median lies outside `low` and `high` has drifted."""

    low: np.ndarray
    typical: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, levels: np.ndarray, strata: np.ndarray | None = None) -> Self:
        """The range holds every class's ordinary recordings, since a period may well hold one class alone."""
        table = pd.DataFrame(levels)
        classes = table.groupby(np.zeros(len(table)) if strata is None else strata)
        low = np.fmin(table.quantile(_TAIL), classes.quantile(0.25).min())
        high = np.fmax(table.quantile(1 - _TAIL), classes.quantile(0.75).max())
        return cls(np.array(low), np.array(table.median()), np.array(high))

    def including(self, newer: "UsualLevels") -> "UsualLevels":
        """The range that holds these levels too, and holds them with the room that training's had."""
        shift = np.nan_to_num(newer.typical - self.typical)
        moved = shift * ((newer.typical < self.low) | (newer.typical > self.high))
        return UsualLevels(self.low + np.minimum(moved, 0), self.typical + moved, self.high + np.maximum(moved, 0))


def sensor_levels(raw: np.ndarray) -> np.ndarray:
    """(recordings, channels): each sensor's mean, or NaN where it gave nothing."""

    def of(chunk: np.ndarray) -> np.ndarray:
        values, present = split_missing(chunk)
        return np.where(present.any(axis=2), present_mean(values, present, 2)[:, :, 0], np.nan)

    return in_chunks(of, raw)
