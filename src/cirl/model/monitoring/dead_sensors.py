"""Sensors that have stopped following the gas, though they may still flicker by a count.

A healthy sensor is often still too, above all in a short recording from a coarse meter. What gives a dead one away is
that it is still at a level, or at a moment, at which the other sensors say that it should not be.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from cirl.model.core.arrays import Array, inverse_or_zero, sample
from cirl.model.core.parts import Part
from cirl.model.core.shortcuts import only_if

_FLICKER = 2.5  # counts: one up and one down
_FAINT = 0.01  # of the range of training's stillest recordings
_FALSE_ALARMS = 0.01
_HEAVY_TAILS = 5.0  # on the log of the odds against an alarm, where normal errors would need 2
_SHRINKAGE = 0.005
_TRUSTED = 3.0  # standard deviations; a wild sensor says no more than this about the others
_ROUNDING = 3e-7  # of a value, in float32
LEAST_STEPS = 2


class Extent(NamedTuple):
    """Each (batch, channels)."""

    low: Array
    high: Array
    three_valued: Array
    """Whether every reading is the least, the greatest or midway between, as when a meter flickers by a count."""


@dataclass(frozen=True, eq=False)
class DeadSensorTest(Part):
    """Arrays over descriptors hold each channel's log level, and then each channel's log range."""

    count: np.ndarray
    """(channels,): the smallest step that each takes."""
    unit: np.ndarray
    still_range: np.ndarray
    centre: np.ndarray
    gain: np.ndarray
    regression: np.ndarray
    """(descriptors, descriptors): each from the others."""
    error_gain: np.ndarray
    limit: np.ndarray
    size: np.ndarray | None = None
    """(channels,): where no sensor's gain may matter, each recording is first brought to this typical size."""

    @classmethod
    def fit(cls, extent: Extent, raw: np.ndarray, any_gain: bool) -> Self:
        recordings, channels = extent.low.shape
        steps = np.abs(np.diff(sample(raw, 64), axis=2))
        smallest = np.where(steps > 0, steps, np.inf).min(axis=(0, 2)).astype(float)
        size = np.median(np.abs(extent.low) + np.abs(extent.high), axis=0) / 2
        # Below a millionth of the level, float32 could not tell a step from none.
        count = np.maximum(np.where(np.isfinite(smallest), smallest, 0), 1e-6 * size) + 1e-30
        extent = _resized(extent, size, count) if any_gain else extent
        still_range = np.maximum(_FLICKER * count, _FAINT * np.quantile(extent.high - extent.low, 0.05, axis=0))
        unset = np.zeros(1)
        test = cls(
            count, 0.1 * size + count, still_range, unset, np.ones(1), unset, unset, unset, size if any_gain else None
        )

        descriptors = test._standardised(extent)
        descriptors = descriptors.clip(*trimmed_range(descriptors, descriptors))
        # A level that never varied is known to a few counts, and a range to a third.
        least_spread = np.concatenate([0.2 * count / test.unit, np.full(channels, 0.3)])
        centre, gain = descriptors.mean(axis=0), inverse_or_zero(np.hypot(descriptors.std(axis=0), least_spread))
        standard, scarcity = (descriptors - centre) * gain, channels / recordings
        regression = _from_the_others(standard, _SHRINKAGE + scarcity)
        errors = np.mean((standard - standard @ regression) ** 2, axis=0) + _SHRINKAGE + 0.2 * scarcity
        # The more often sensors are still in health, the more chances there are of a false alarm.
        chances = channels * (test._still(extent).sum(axis=0) + 1) / recordings
        limit = _HEAVY_TAILS * np.log1p(chances / _FALSE_ALARMS)
        return replace(test, centre=centre, gain=gain, regression=regression, error_gain=errors**-0.5, limit=limit)

    def __call__(self, extent: Extent) -> Array:
        """(batch, channels): whether each is dead."""
        extent = extent if self.size is None else _resized(extent, self.size, self.count)
        still = self._still(extent)
        return only_if(still, lambda: self._out_of_place(extent, still), lambda: still)

    def _out_of_place(self, extent: Extent, still: Array) -> Array:
        xp, channels = extent.low.__array_namespace__(), len(self.count)
        standard = self._standardised(extent)
        errors = (standard - xp.clip(standard, -_TRUSTED, _TRUSTED) @ self.regression) * self.error_gain
        surprise = errors[:, :channels] ** 2 + xp.minimum(errors[:, channels:], 0.0) ** 2
        excess = xp.where(still, surprise / self.limit, 0.0)
        # A dead sensor makes the healthy ones look out of place too, but less so.
        dead = (excess > 1) & (excess > 0.5 * xp.max(excess, axis=1, keepdims=True))
        if channels == 1:
            return dead
        # Where no sensor moves as it does in a sample, the cause is more likely clean air.
        return dead & (xp.max(standard[:, channels:], axis=1, keepdims=True) > -_TRUSTED)

    def _still(self, extent: Extent) -> Array:
        return extent.three_valued | (extent.high - extent.low <= self.still_range)

    def _standardised(self, extent: Extent) -> Array:
        xp = extent.low.__array_namespace__()
        level = xp.asinh(xp.clip((0.5 * extent.low + 0.5 * extent.high) / self.unit, -1e15, 1e15))
        return (xp.concat([level, xp.log(extent.high - extent.low + self.count)], axis=1) - self.centre) * self.gain


def _resized(extent: Extent, size: np.ndarray, count: np.ndarray) -> Extent:
    """A flicker stays a flicker, though next to zero it is as large as the level."""
    xp, (low, high, three_valued) = extent.low.__array_namespace__(), extent
    own = 0.5 * (xp.abs(low) + xp.abs(high)) + 1e-30
    low, high = low / own * size, high / own * size
    return Extent(xp.where(three_valued, xp.maximum(low, high - _FLICKER * count), low), high, three_valued)


def extent_of(raw: Array, missing: Array) -> Extent:
    """A channel with no reading has the extent of a zero."""
    xp = raw.__array_namespace__()

    def without_gaps() -> Array:
        highest = xp.max(xp.where(missing, -1e30, raw), axis=2, keepdims=True)
        return xp.where(missing, xp.where(highest > -1e29, highest, 0.0), raw)

    filled = only_if(missing, without_gaps, lambda: raw)
    low, high = xp.min(filled, axis=2, keepdims=True), xp.max(filled, axis=2, keepdims=True)
    three_valued = low == high
    if raw.shape[2] > 4:  # fewer readings take three values by chance
        nearest = xp.minimum(xp.minimum(filled - low, high - filled), xp.abs(filled - (0.5 * low + 0.5 * high)))
        three_valued = xp.max(nearest - _ROUNDING * xp.abs(filled), axis=2, keepdims=True) <= 0
    return Extent(low[:, :, 0], high[:, :, 0], three_valued[:, :, 0])


def trimmed_range(lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The range over the first axis without its outermost hundredth, so that one bad recording cannot stretch it."""
    spared = (len(lows) + 90) // 100
    return np.sort(lows, axis=0)[spared], np.sort(highs, axis=0)[-1 - spared]


def _from_the_others(standard: np.ndarray, shrinkage: float) -> np.ndarray:
    """Ridge regressions of each range on all else, and of each level on the other channels alone."""
    width = standard.shape[1]
    precision = np.linalg.inv(standard.T @ standard / len(standard) + shrinkage * np.eye(width))
    regression = np.eye(width) - precision / np.diag(precision)
    # A dead sensor's range is as wrong as its level, so the level's regression takes that range as the others give it.
    levels, ranges = np.arange(width // 2), np.arange(width // 2, width)
    on_range, on_level = regression[ranges, levels], regression[levels, ranges]
    regression[:, levels] = (regression[:, levels] + regression[:, ranges] * on_range) / (1 - on_range * on_level)
    regression[levels, levels] = regression[ranges, levels] = 0
    return regression
