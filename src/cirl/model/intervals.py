"""Prediction intervals from the errors of held-out groups: normalised conformal prediction."""

from dataclasses import dataclass, replace
from numbers import Real
from statistics import NormalDist
from typing import Self

import numpy as np

from cirl.errors import CirlError
from cirl.model.core.arrays import Array
from cirl.model.core.parts import Dense, Part

_MOST_SCORES = 2000
_FAINT = 0.03  # a direction counts as having at least this share of the mean variance


@dataclass(frozen=True, eq=False)
class Interval(Part):
    """An interval is wider where training's errors were, and where a recording lies far from training's."""

    scores: np.ndarray
    """The held-out errors over their expected sizes, in order."""
    lowest: float
    growth: float
    """Errors are expected to grow by this share for each unit that an answer lies above `lowest`."""
    whitening: Dense | None = None
    """Takes a recording's place to coordinates whose squares sum to 1 on average in training."""

    @classmethod
    def fit(
        cls,
        answers: np.ndarray,
        truth: np.ndarray,
        units: int,
        place: np.ndarray | None = None,
        folds: np.ndarray | None = None,
    ) -> Self:
        """From held-out answers in `units` independent groups, and each recording's place (recordings, k) and fold."""
        errors, lowest = np.abs(answers - truth) + 1e-9, float(truth.min())
        height = np.maximum(answers - lowest, 0)
        slope = max(0.0, np.mean((height - height.mean()) * errors) / (height.var() + 1e-12))
        # Halfway between one size for all and the fitted line, which may reach zero.
        at_lowest = errors.mean() + max(0.0, errors.mean() - slope * height.mean())
        interval = cls(errors, lowest, float(slope / at_lowest))
        sizes = interval.size(answers, None)
        if place is not None and folds is not None:
            interval = replace(interval, whitening=_whitening(place))
            for held in (folds == fold for fold in np.unique(folds)):
                seen = place[~held] if np.sum(~held) > 1 else place
                sizes[held] = replace(interval, whitening=_whitening(seen)).size(answers[held], place[held])
        # A few groups show neither the mean nor the spread of the next one well, so widen as Student's t does.
        scores = np.sort(errors / sizes) * np.sqrt(1 + 2 / units)
        kept = np.linspace(0, len(scores) - 1, min(len(scores), _MOST_SCORES)).round().astype(int)
        return replace(interval, scores=scores[kept]).astype(np.float32)

    def __call__(self, answers: Array, features: Array | None, coverage: float) -> Array:
        """(batch,): half the width of an interval that holds this share of the truths."""
        count = len(self.scores)
        rank = int(np.ceil(coverage * (count + 1) - 1e-9))
        # Where there are too few scores to show that share, a normal tail extends them.
        wanted, shown = (NormalDist().inv_cdf((1 + share) / 2) for share in (coverage, count / (count + 1)))
        return float(self.scores[min(rank, count) - 1]) * max(1.0, wanted / shown) * self.size(answers, features)

    def size(self, answers: Array, features: Array | None) -> Array:
        """The expected size of an error, up to a factor. A recording's place is its last few features."""
        xp = answers.__array_namespace__()
        size = 1.0 + self.growth * xp.maximum(answers - self.lowest, 0.0)
        if self.whitening is None or features is None:
            return size
        whitened = self.whitening(features[:, features.shape[1] - len(self.whitening.weight) :])
        return size * xp.sqrt(1.0 + xp.sum(whitened * whitened, axis=1))


def checked_coverage(coverage: object) -> float:
    if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
        raise CirlError(f"The coverage cannot be {coverage!r}. Give a share between 0 and 1, such as 0.9.")
    return float(coverage)


def _whitening(place: np.ndarray) -> Dense:
    centred = place - place.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(place))
    floored = np.abs(variances) + _FAINT * variances.mean() + 1e-12
    weight = axes / np.sqrt(floored * max(np.sum(variances / floored), 1e-12))
    return Dense(weight, -place.mean(axis=0) @ weight)
