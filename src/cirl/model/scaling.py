"""Raw sensor values to comparable responses."""

import math

import numpy as np

from cirl.model.arrays import Array, Weights, chunks, inverse_or_zero, present_mean, split_missing

_KNEE = 0.05  # below this share of its reference, a value's logarithm gives way to a straight line
_LARGEST = 1e4  # standard deviations; keeps a wild value from overflowing float32 further on


def scale(weights: Weights, raw: Array, baseline: int, logarithmic: bool) -> tuple[Array, Array]:
    """Standardised responses (batch, channels, steps) with 0 where missing, and the mask of what is present."""
    xp = raw.__array_namespace__()
    values, present = split_missing(raw)
    response = _response(weights, values, present, baseline, logarithmic)
    standard = (response - weights["scaling.centre"]) * weights["scaling.gain"]
    return xp.clip(standard, -_LARGEST, _LARGEST) * present, present


def _response(weights: Weights, values: Array, present: Array, baseline: int, logarithmic: bool) -> Array:
    xp = values.__array_namespace__()
    typical = weights["scaling.typical"]
    if not baseline:
        change = (values - typical) / typical
        return _signed_log(change) if logarithmic else change
    lower, remainder = _ambient(values[:, :, :baseline], present[:, :, :baseline])
    ambient = lower + remainder
    divides = weights["scaling.divides"] > 0
    divisor = xp.where(divides & (xp.abs(ambient) > 1e-3 * xp.abs(typical)), ambient, typical)
    change = (values - lower - remainder) / divisor  # x / ambient - 1, without its loss of faint signals
    return xp.where(divides, _signed_log(change), change) if logarithmic else change


def _ambient(values: Array, present: Array) -> tuple[Array, Array]:
    """The median as two terms, since in float32 their sum would lose the last digit of a faint signal."""
    xp = values.__array_namespace__()
    ordered = xp.sort(xp.where(present > 0, values, present_mean(values, present, 2)), axis=2)
    low, high = (values.shape[2] - 1) // 2, values.shape[2] // 2
    lower = ordered[:, :, low : low + 1]
    return lower, 0.5 * ordered[:, :, high : high + 1] - 0.5 * lower


def _signed_log(change: Array) -> Array:
    """A logarithm of `1 + change` that carries on through zero: metal-oxide responses multiply, and some are signed."""
    xp = change.__array_namespace__()
    log = xp.log1p(xp.minimum(xp.maximum(change, -2.0 - change), 1e30) / (1 + _KNEE))
    return xp.where(change < -1, 2 * math.log(_KNEE / (1 + _KNEE)) - log, log)


def fit_scaling(raw: np.ndarray, baseline: int, logarithmic: bool) -> Weights:
    by_channel = [_references(raw[:, channel], baseline) for channel in range(raw.shape[1])]
    typical, divides = np.array(by_channel, np.float32).T[:, :, None]
    weights = {"scaling.typical": typical, "scaling.divides": divides}
    count, total, squares = np.zeros((3, raw.shape[1], 1))
    for chunk in chunks(raw):
        values, present = split_missing(chunk)
        response = (_response(weights, values, present, baseline, logarithmic) * present).astype(float)
        count += present.sum(axis=(0, 2), dtype=float)[:, None]
        total += response.sum(axis=(0, 2))[:, None]
        squares += (response**2).sum(axis=(0, 2))[:, None]
    centre = total / np.maximum(count, 1)
    spread = np.sqrt(np.maximum(squares / np.maximum(count, 1) - centre**2, 0))
    gain = inverse_or_zero(spread, 1e-8 + 1e-6 * np.abs(centre))
    return weights | {"scaling.centre": centre.astype(np.float32), "scaling.gain": gain.astype(np.float32)}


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
