"""Raw sensor values to comparable responses."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cirl.model.core.arrays import Array, chunks, inverse_or_zero, present_mean, split_missing
from cirl.model.core.parts import Part
from cirl.model.core.shortcuts import only_if

_KNEE = 0.05  # below this share of its reference, a value's logarithm gives way to a straight line
_LARGEST = 1e4  # standard deviations; keeps a wild value from overflowing float32 further on


@dataclass(frozen=True, eq=False)
class AmbientScaler(Part):
    """Each channel relative to its own ambient level, and then standardised. Arrays are (channels, 1)."""

    baseline: int
    """Leading steps of ambient air. With none, a channel is taken relative to its typical size."""
    logarithmic: bool
    typical: np.ndarray
    divides: np.ndarray
    """1 where the ambient level is divided by, and 0 where it is too near zero and is subtracted."""
    centre: np.ndarray
    gain: np.ndarray
    """0 for a channel that never varied in training."""
    least_ambient: float = 0.0
    """An ambient level that is no more than this share of the typical one is not divided by."""

    @classmethod
    def fit(cls, raw: np.ndarray, baseline: int, logarithmic: bool) -> Self:
        by_channel = [_references(raw[:, channel], baseline) for channel in range(raw.shape[1])]
        typical, divides = np.array(by_channel, np.float32).T[:, :, None]
        scaler = cls(baseline, logarithmic, typical, divides, np.zeros_like(typical), np.ones_like(typical))
        count, total, squares = np.zeros((3, raw.shape[1], 1))
        for chunk in chunks(raw):
            values, present = split_missing(chunk)
            response = (scaler._response(values, present) * present).astype(float)
            count += present.sum(axis=(0, 2), dtype=float)[:, None]
            total += response.sum(axis=(0, 2))[:, None]
            squares += (response**2).sum(axis=(0, 2))[:, None]
        centre = total / np.maximum(count, 1)
        spread = np.sqrt(np.maximum(squares / np.maximum(count, 1) - centre**2, 0))
        gain = inverse_or_zero(spread, 1e-8 + 1e-6 * np.abs(centre))
        return replace(scaler, centre=centre, gain=gain).astype(np.float32)

    @property
    def alive(self) -> np.ndarray:
        """(channels,): whether each varied in training."""
        return self.gain[:, 0] > 0

    @property
    def spread(self) -> np.ndarray:
        return inverse_or_zero(self.gain, 0)

    def __call__(self, raw: Array) -> tuple[Array, Array]:
        """Standardised responses (batch, channels, steps) with 0 where missing, and the mask of what is present."""
        xp = raw.__array_namespace__()
        values, present = split_missing(raw)
        standard = (self._response(values, present) - self.centre) * self.gain
        return xp.clip(standard, -_LARGEST, _LARGEST) * present, present

    def inverse(self, standard: np.ndarray) -> np.ndarray:
        """Raw values of a typical size whose standardised responses are close to these."""
        response, divides = self.centre + standard * self.spread, (self.divides > 0) | (self.baseline == 0)
        relative = np.where(divides & self.logarithmic, (1 + _KNEE) * np.expm1(response.clip(-30, 30)), response)
        return self.typical * (relative + divides)

    def _response(self, values: Array, present: Array) -> Array:
        xp = values.__array_namespace__()
        if not self.baseline:
            change = (values - self.typical) / self.typical
            return _signed_log(change) if self.logarithmic else change
        lower, remainder = _ambient(values[:, :, : self.baseline], present[:, :, : self.baseline])
        ambient, divides = lower + remainder, self.divides > 0
        usable = divides & (xp.abs(ambient) > self.least_ambient * np.abs(self.typical))
        # x / ambient - 1, without its loss of faint signals
        change = (values - lower - remainder) / xp.where(usable, ambient, self.typical)
        return xp.where(divides, _signed_log(change), change) if self.logarithmic else change


def _ambient(values: Array, present: Array) -> tuple[Array, Array]:
    """The median as two terms, since in float32 their sum would lose the last digit of a faint signal."""
    xp = values.__array_namespace__()
    gaps = present < 1
    filled = only_if(gaps, lambda: xp.where(gaps, present_mean(values, present, 2), values), lambda: values)
    ordered = xp.sort(filled, axis=2)
    low, high = (values.shape[2] - 1) // 2, values.shape[2] // 2
    lower = ordered[:, :, low : low + 1]
    return lower, 0.5 * ordered[:, :, high : high + 1] - 0.5 * lower


def _signed_log(change: Array) -> Array:
    """A logarithm of `1 + change` that carries on through zero: metal-oxide responses multiply, and some are signed."""
    xp, negative = change.__array_namespace__(), change < -1

    def log(values: Array) -> Array:
        return xp.log1p(xp.minimum(values, 1e30) / (1 + _KNEE))

    def mirrored() -> Array:
        size = log(xp.maximum(change, -2.0 - change))
        return xp.where(negative, 2 * math.log(_KNEE / (1 + _KNEE)) - size, size)

    return only_if(negative, mirrored, lambda: log(change))


def _references(channel: np.ndarray, baseline: int) -> tuple[float, bool]:
    """A channel's typical size, and whether its ambient level is far enough from zero to divide by."""
    sizes = np.abs(channel[:, :: max(1, channel.shape[1] // 32)])
    sizes = sizes[np.isfinite(sizes)]
    typical = float(np.median(sizes) or sizes.mean() or 1.0) if sizes.size else 1.0
    whole = channel[np.isfinite(channel[:, :baseline]).any(axis=1)]
    if not len(whole):
        return typical, False
    ambient = np.add(*_ambient(*split_missing(whole[:, None, :baseline])))[:, 0, 0]
    level = float(np.median(ambient))
    noise = np.median(np.nanstd(whole[:, :baseline], axis=1, dtype=float))
    swing = np.median(np.nanmax(whole, axis=1) - np.nanmin(whole, axis=1))
    divides = bool(abs(level) > max(3 * noise, 1e-3 * swing) and np.mean(ambient * np.sign(level) > 0) >= 0.9)
    return (level if divides else typical), divides
