"""The default encoder's front end: a recording's levels, shapes, extremes and roughness."""

from functools import cache

import numpy as np

from cirl.model.arrays import Array, Weights, present_mean

MAX_BINS = 64
CLIP = 2.0  # standard deviations: one wild feature must not outvote the rest
# Each channel's features, in order. The decoder rebuilds the leading two kinds.
_KINDS = {"windows": 8, "roughness": 3, "half_roughness": 6, "levels": 3, "shapes": 3, "extremes": 21, "slopes": 9}
REBUILT_PER_CHANNEL = _KINDS["windows"] + _KINDS["roughness"]
_QUARTERS_OF = np.array([[0, 1, 2, 3], [0, 1, 0, 1], [2, 3, 2, 3], [0] * 4, [1] * 4, [2] * 4, [3] * 4])


def extract(weights: Weights, bins: Array, present: Array) -> Array:
    """Standardised features (batch, features) of pooled recordings."""
    return expand(weights, summarise(weights, fill(weights, bins, present)))


def pool(values: Array, present: Array) -> tuple[Array, Array]:
    """Means over at most `MAX_BINS` equal bins, and the mask of the bins that hold anything."""
    xp = values.__array_namespace__()
    _, channels, steps = values.shape
    size = -(-steps // MAX_BINS)
    if size == 1:
        return values, present

    def sums(array: Array) -> Array:
        if steps % size:
            array = xp.concat([array, xp.zeros_like(array[:, :, : -steps % size])], axis=2)
        return xp.reshape(
            xp.reshape(array, (-1, size)) @ np.ones((size, 1), np.float32), (-1, channels, -(-steps // size))
        )

    counts = sums(present)
    return sums(values) / xp.maximum(counts, 1.0), xp.minimum(counts, 1.0)


def fill(weights: Weights, bins: Array, present: Array) -> Array:
    """An empty bin follows the training mean, at the level and the amplitude of the rest of its channel."""
    xp = bins.__array_namespace__()
    usual, course = weights["features.usual"], weights["features.course"]
    deviation, shown = bins - usual * present, course * present
    level, middle = present_mean(deviation, present, 2), present_mean(shown, present, 2)
    swing = shown - middle * present
    # The course has unit length, so the constant holds the amplitude back where little of it is shown.
    amplitude = xp.sum(deviation * swing, axis=2, keepdims=True) / (xp.sum(swing * swing, axis=2, keepdims=True) + 0.01)
    return bins + (1.0 - present) * (usual + level + amplitude * (course - middle))


def summarise(weights: Weights, bins: Array) -> Array:
    xp = bins.__array_namespace__()
    _, channels, steps = bins.shape
    rows = xp.reshape(bins, (-1, steps))
    slope = _difference(rows)
    swings = (rows - xp.mean(rows, axis=1, keepdims=True), slope, _difference(slope))
    roughness = [xp.log(xp.abs(swing) @ _means(swing.shape[1], (1, 2)) + 1e-3) for swing in swings]
    slopes = 20.0 * xp.concat([*_extremes(slope, 3), slope @ _means(slope.shape[1], (1, 2))], axis=1)
    summary = [
        rows @ _means(steps, (8,)),
        *(rough[:, :1] for rough in roughness),
        *(rough[:, 1:] for rough in roughness),
        rows @ weights["features.patterns"],
        *_extremes(rows, 7),
        rows @ _means(steps, (1, 2, 4)),
        xp.asinh(slopes),
    ]
    width = sum(_KINDS.values())
    by_channel = xp.reshape(xp.concat(summary, axis=1), (-1, channels, width))
    return xp.reshape(xp.permute_dims(by_channel, (0, 2, 1)), (-1, width * channels))


def expand(weights: Weights, summary: Array) -> Array:
    """Standardise, and add soft thresholds, which let a linear layer draw a curve."""
    xp = summary.__array_namespace__()
    standard = (summary - weights["features.centre"]) * weights["features.gain"]
    standard = xp.maximum(xp.minimum(standard, weights["features.bound"]), -weights["features.bound"])
    steps = xp.tanh(3.0 * (standard[:, weights["features.sources"]] - weights["features.knots"]))
    return xp.concat([standard, steps], axis=1)


def _difference(rows: Array) -> Array:
    return rows[:, 1:] - rows[:, :-1] if rows.shape[1] > 1 else 0.0 * rows


def _extremes(rows: Array, spans: int) -> tuple[Array, Array]:
    """The least and greatest values of the whole, its halves and its quarters: the first `spans` of these."""
    xp = rows.__array_namespace__()
    quarters, spanned = rows[:, _quarters(rows.shape[1])], _QUARTERS_OF[:spans]
    return xp.min(xp.min(quarters, axis=2)[:, spanned], axis=2), xp.max(xp.max(quarters, axis=2)[:, spanned], axis=2)


def _span(steps: int, count: int, which: int) -> range:
    start = which * steps // count
    return range(start, max(start + 1, (which + 1) * steps // count))


@cache
def _quarters(steps: int) -> np.ndarray:
    return np.array([np.resize(_span(steps, 4, quarter), -(-steps // 4)) for quarter in range(4)])


@cache
def _means(steps: int, counts: tuple[int, ...]) -> np.ndarray:
    """The matrix that averages each window, for each way of cutting `steps` into `count` windows."""
    inside = np.array([np.isin(range(steps), _span(steps, count, k)) for count in counts for k in range(count)]).T
    return (inside / inside.sum(axis=0)).astype(np.float32)


def columns(channels: int, *kinds: str, first: int | None = None) -> np.ndarray:
    """Where the features of these kinds stand, or the `first` few a channel of them."""
    starts = dict(zip(_KINDS, np.cumsum([0, *_KINDS.values()]), strict=False))
    return np.concatenate([starts[kind] * channels + np.arange((first or _KINDS[kind]) * channels) for kind in kinds])
