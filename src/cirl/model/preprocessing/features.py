"""The features of the default model. To add a kind, give it a line in `Summariser` and a place in `FEATURE_SETS`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cirl.model.core.arrays import Array, inverse_or_zero, sample
from cirl.model.core.parts import Part
from cirl.model.preprocessing.bins import bin_width, differences, extremes, main_courses, main_shapes, span_means
from cirl.model.preprocessing.scaling import AmbientScaler

_WINDOWS = 8
_PAIRS = 100  # of sensors; a large array gets a pair a sensor, so that cost grows linearly
_COURSES = 3
_RANK_INTERVALS = 6
_LINEAR_BOUND = 30.0  # standard deviations

_MAGNITUDES = ("windows", "extremes")
_DYNAMICS = ("slopes", "slope extremes", "roughness", "change")
_RATIOS = ("contrasts", "ratios", "differences")
RANKED_SETS = {
    "all": _MAGNITUDES + _DYNAMICS + _RATIOS + ("products",),
    "magnitudes": _MAGNITUDES,
    "dynamics": (*_DYNAMICS, "profile"),
    "ratios": _RATIOS,
}
# Water cancels only in a linear sum, so these are not replaced by their ranks.
LINEAR_SETS = {
    "windows": ("linear windows",),
    "level": ("level",),
    "levels": ("level", "further levels"),
    "shape": ("shape",),
    "shapes": ("shape", "further shapes"),
}
_SCALED_AS = {"further levels": "level", "further shapes": "shape"}
FEATURE_SETS = RANKED_SETS | LINEAR_SETS


@dataclass(frozen=True, eq=False)
class Summariser(Part):
    """Numbers that describe binned responses."""

    start: int
    """How many leading bins give the level from which a change is measured."""
    spread: np.ndarray
    """(channels, 1): undoes the standardising, so that a difference of two channels is the log of their ratio."""
    pairs: np.ndarray
    """(2, pairs) of channels"""
    courses: np.ndarray
    """(bins, courses): training's main courses in time, first with each trace's level and then without it."""

    @classmethod
    def fit(cls, bins: np.ndarray, scaler: AmbientScaler, steps: int) -> Self:
        channels = bins.shape[1]
        first, second = np.triu_indices(channels, min(1, channels - 1))
        neighbours_first = np.argsort(second - first, kind="stable")[: max(_PAIRS, channels)]
        start = max(1, (scaler.baseline or steps // 20) // bin_width(steps))
        courses = np.hstack([main_courses(bins, _COURSES), main_shapes(bins, _COURSES)])
        return cls(start, scaler.spread, np.array([first, second], np.int32)[:, neighbours_first], courses)

    def __call__(self, bins: Array) -> tuple[dict[str, Array], dict[str, Array]]:
        """The kinds that are to be ranked, and those that stay linear. Each is (batch, features)."""
        xp, (_, channels, length) = bins.__array_namespace__(), bins.shape
        rows = xp.reshape(bins, (-1, length))
        slope, projections = differences(rows), rows @ self.courses
        windows, mean = _means(rows, _WINDOWS), xp.mean(bins, axis=2, keepdims=True)
        deviation = xp.sqrt(xp.mean((bins - mean) ** 2, axis=2, keepdims=True) + 1e-6)
        by_channel = xp.reshape(windows, (-1, channels, windows.shape[1]))
        thirds = xp.reshape(_means(rows, 3), (-1, channels, min(3, length)))
        one, other = thirds[:, self.pairs[0]], thirds[:, self.pairs[1]]
        ranked = {  # in this order each feature set lies in one piece, and fitting it needs no copy
            "profile": xp.concat([(by_channel - mean) / deviation, deviation], axis=2),
            "slopes": _means(slope, _WINDOWS),
            "slope extremes": xp.concat(extremes(slope), axis=1),
            "roughness": xp.abs(slope) @ span_means(slope.shape[1], 1, 2, 4),
            "change": windows - xp.mean(rows[:, : self.start], axis=1, keepdims=True),
            "windows": windows,
            "extremes": xp.concat(extremes(rows), axis=1),
            "contrasts": by_channel - xp.mean(by_channel, axis=1, keepdims=True),
            "ratios": one * self.spread[self.pairs[0]] - other * self.spread[self.pairs[1]],
            "differences": one - other,
            "products": one * other,  # humidity changes a sensor's gain as well as its level
        }
        linear = {
            "linear windows": windows,
            "level": projections[:, :1],
            "further levels": projections[:, 1 : self.courses.shape[1] // 2],
            "shape": projections[:, self.courses.shape[1] // 2 :][:, :1],
            "further shapes": projections[:, self.courses.shape[1] // 2 + 1 :],
        }
        return _by_recording(ranked, len(bins)), _by_recording(linear, len(bins))


def _by_recording(kinds: dict[str, Array], batch: int) -> dict[str, Array]:
    return {name: values.reshape(batch, -1) for name, values in kinds.items()}


def _means(rows: Array, spans: int) -> Array:
    return rows @ span_means(rows.shape[1], min(spans, rows.shape[1]))


@dataclass(frozen=True, eq=False)
class RankScaler(Part):
    """Each value's rank among training's, as a few straight pieces. A rank bounds what one wild value can do."""

    middles: np.ndarray
    """(intervals, features): between neighbouring quantiles."""
    slopes: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        positions = np.linspace(0, len(values) - 1, _RANK_INTERVALS + 1)
        ordered = np.sort(values, axis=0)
        quantiles = (ordered[np.floor(positions).astype(int)] + ordered[np.ceil(positions).astype(int)]) / 2
        spread = values.std(axis=0)
        # Tied quantiles would make a step, at which rounding could change an answer.
        widths = np.maximum(np.diff(quantiles, axis=0), 0.01 * spread) * (spread > 1e-6)
        return cls((quantiles[1:] + quantiles[:-1]) / 2, inverse_or_zero(widths))

    def __call__(self, values: Array) -> Array:
        """Centred, and of unit variance in training."""
        xp = values.__array_namespace__()
        pieces = xp.clip((values[:, None, :] - self.middles) * self.slopes, -0.5, 0.5)
        return xp.sum(pieces, axis=1) * (12**0.5 / len(self.middles))


@dataclass(frozen=True, eq=False)
class FeatureExtractor(Part):
    """Binned responses to standardised features (batch, features): the ranked ones, and then the linear ones."""

    summariser: Summariser
    ranks: RankScaler
    centre: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(cls, bins: np.ndarray, scaler: AmbientScaler, steps: int) -> Self:
        bins = sample(bins)
        summariser = Summariser.fit(bins, scaler, steps)
        ranked, linear = summariser(bins)
        # A further course takes the scale of the first, which keeps the faint and noisy ones faint.
        scales = [np.sqrt(linear[_SCALED_AS.get(name, name)].var(axis=0).mean()) for name in linear]
        spread = np.repeat(scales, [values.shape[1] for values in linear.values()])
        ranks = RankScaler.fit(np.hstack(list(ranked.values())))
        return cls(summariser, ranks, np.hstack(list(linear.values())).mean(axis=0), inverse_or_zero(spread, 1e-5))

    def __call__(self, bins: Array) -> Array:
        xp = bins.__array_namespace__()
        ranked, linear = (xp.concat(list(kinds.values()), axis=1) for kinds in self.summariser(bins))
        standard = xp.clip((linear - self.centre) * self.gain, -_LINEAR_BOUND, _LINEAR_BOUND)
        return xp.concat([self.ranks(ranked), standard], axis=1)

    def of_all(self, bins: np.ndarray) -> np.ndarray:
        """The features of any number of recordings, in little memory."""
        features = np.empty((len(bins), self.ranks.middles.shape[1] + len(self.centre)), bins.dtype)
        size = max(1, (1 << 15) // bins[0].size)
        for start in range(0, len(bins), size):
            features[start : start + size] = self(bins[start : start + size])
        return features

    def columns(self) -> dict[str, np.ndarray]:
        """Where each feature set stands."""
        ranked, linear = self.summariser(np.zeros((1, len(self.summariser.spread), len(self.summariser.courses))))
        kinds = np.concatenate([[name] * values.shape[1] for name, values in (ranked | linear).items()])
        return {name: np.flatnonzero(np.isin(kinds, members)) for name, members in FEATURE_SETS.items()}
