"""Making a second unit's sensors read as the first unit's do."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cirl.model.core.arrays import Array, inverse_or_zero, present_mean
from cirl.model.core.parts import Part


@dataclass(frozen=True, eq=False)
class UnitCorrection(Part):
    """A gain and an offset (channels, 1) on raw values: single-sensor direct standardisation."""

    gain: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(cls, second: np.ndarray, first: np.ndarray) -> Self:
        """From raw recordings of the same samples, row by row.

        Each sensor's mean and spread are matched. A regression would take hand timing and noise for a lower gain.
        """
        present = (np.isfinite(second) & np.isfinite(first)).astype(float)
        pair = [np.nan_to_num(each.astype(float)) * present for each in (second, first)]
        means = [present_mean(each, present, (0, 2)) for each in pair]
        ours, theirs = ((each - mean) * present for each, mean in zip(pair, means, strict=True))
        products = (np.sum(each, axis=(0, 2))[:, None] for each in (ours * ours, theirs * theirs, ours * theirs))
        own, other, shared = products
        ratio = means[1][0] * np.sign(means[0][0]) * inverse_or_zero(np.abs(means[0][0]), 1e-30)
        # Where the two do not rise and fall together, their spreads are noise, and only the levels can be compared.
        related = (shared > 0.7 * np.sqrt(own * other)) & (present.sum(axis=(0, 2))[:, None] > 2)
        gain = np.where(related, np.sqrt(other * inverse_or_zero(own, 0)), np.where(ratio > 0, ratio, 1))
        return cls(gain, means[1][0] - gain * means[0][0]).astype(np.float32)

    def __call__(self, raw: Array) -> Array:
        return raw * self.gain + self.offset
