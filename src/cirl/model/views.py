"""Fitting the front end, and the views of its features that members read."""

from dataclasses import dataclass

import numpy as np

from cirl.model import features
from cirl.model.arrays import Weights, inverse_or_zero, present_mean
from cirl.model.features import columns

MAX_WIDTH = 704  # features a view; keeps the cost of solving linear in the number of recordings
_PATTERN_CLIP = 30.0  # patterns stay linear, since water cancels only in a linear sum
_KNOTS = 4
_NARROW, _WIDE, _STEPPED = (0.003, 0.01, 0.03, 0.3, 3.0), (0.03, 0.3, 3.0), (0.2, 2.0)


@dataclass(frozen=True)
class View:
    kinds: tuple[str, ...]
    shrinkages: tuple[float, ...]
    """Each gives a member."""
    first: int | None = None
    """Take only this many features a channel."""
    ordered: bool = False
    """Add members that put the classes on one line."""
    stepped: bool = False
    """Read soft thresholds of the features in their place."""

    def columns(self, channels: int, rng: np.random.Generator) -> np.ndarray:
        """The features that it reads or thresholds: a random share of them where there are too many."""
        most = MAX_WIDTH // _KNOTS if self.stepped else MAX_WIDTH
        return some(columns(channels, *self.kinds, first=self.first), most, rng)


VIEWS = {
    "level": View(("levels",), _NARROW, first=1, ordered=True),
    "levels": View(("levels",), _NARROW, ordered=True),
    "shape": View(("shapes",), _NARROW, first=1, ordered=True),
    "shapes": View(("shapes",), _NARROW, ordered=True),
    "windows": View(("windows",), _WIDE),
    "roughness": View(("roughness",), _WIDE),
    "windows and roughness": View(("windows", "roughness"), _WIDE, ordered=True),
    "extremes and roughness": View(("extremes", "roughness"), _WIDE),
    "extreme steps": View(("extremes",), _STEPPED, stepped=True),
    "roughness steps": View(("roughness", "half_roughness"), _STEPPED, stepped=True),
    "slope steps": View(("slopes",), _STEPPED, stepped=True),
}


def fit_bins(bins: np.ndarray, present: np.ndarray) -> tuple[Weights, np.ndarray]:
    """The mean recording and the main courses in time, and the bins with none empty."""
    usual = present_mean(bins, present, 0)
    weights = {"features.usual": usual, "features.course": np.zeros(bins.shape[2], np.float32)}
    weights["features.course"] = _main_shapes(features.fill(weights, bins, present) - usual)[:, 0]
    bins = features.fill(weights, bins, present)
    return weights | {"features.patterns": np.hstack([_main_patterns(bins), _main_shapes(bins)])}, bins


def fit_views(summary: np.ndarray, channels: int, rng: np.random.Generator) -> tuple[Weights, dict[str, np.ndarray]]:
    """The weights that standardise and threshold a summary, and each view's columns among the resulting features."""
    spread, bound = summary.std(axis=0, dtype=float), np.full(summary.shape[1], features.CLIP)
    for kind in ("levels", "shapes"):
        # One scale for a kind keeps its faint, noisy patterns faint.
        where = columns(channels, kind)
        spread[where], bound[where] = np.sqrt((spread[where] ** 2).sum() / channels), _PATTERN_CLIP
    centre, gain = summary.mean(axis=0, dtype=float), inverse_or_zero(spread, 1e-5)

    views, sources = {}, np.empty(0, np.int32)
    for name, view in VIEWS.items():
        views[name] = view.columns(channels, rng)
        if view.stepped:
            start = summary.shape[1] + _KNOTS * len(sources)
            sources = np.append(sources, views[name]).astype(np.int32)
            views[name] = np.arange(start, summary.shape[1] + _KNOTS * len(sources))
    quantiles = np.quantile(summary[:, sources], (np.arange(_KNOTS) + 0.5) / _KNOTS, axis=0)
    knots = ((quantiles - centre[sources]) * gain[sources]).T.ravel()
    fitted = {"centre": centre, "gain": gain, "bound": bound, "knots": knots}
    weights = {f"features.{name}": value.astype(np.float32) for name, value in fitted.items()}
    return weights | {"features.sources": np.repeat(sources, _KNOTS)}, views


def some(candidates: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    return candidates if len(candidates) <= most else np.sort(rng.choice(candidates, most, replace=False))


def _main_shapes(bins: np.ndarray) -> np.ndarray:
    """The main patterns of what is left when each trace's level is taken away."""
    shapes = _main_patterns(bins - bins.mean(axis=2, keepdims=True))
    return shapes - shapes.mean(axis=0)


def _main_patterns(bins: np.ndarray) -> np.ndarray:
    """The three courses in time that carry most of the traces' energy."""
    rows = bins.reshape(-1, bins.shape[2])
    patterns = np.linalg.eigh((rows.T @ rows).astype(float))[1][:, ::-1][:, :3]
    return np.pad(patterns, ((0, 0), (0, 3 - patterns.shape[1]))).astype(np.float32)
