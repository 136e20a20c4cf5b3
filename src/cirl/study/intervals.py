"""Uncertainty that counts independent units, not recordings: the jackknife, with Student's t.

A bootstrap over three or four groups gives intervals that are far too narrow.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from cirl.study.metrics import nanmean, ratio
from cirl.study.units import numbered

_MOST_PARTS = 40
_Z = special.ndtri(0.975)


class Estimate(NamedTuple):
    value: np.ndarray
    error: np.ndarray
    """The standard error; NaN where there are too few units to tell."""
    df: int

    @property
    def margin(self) -> np.ndarray:
        """Half the width of a 95% interval."""
        return special.stdtrit(self.df, 0.975) * self.error

    def p_above(self, null: float = 0.0) -> float:
        """One-sided p-value against a true value of `null` or less."""
        if not (self.value > null and np.isfinite(self.error)):
            return 1.0
        return float(special.stdtr(self.df, -ratio(self.value - null, self.error, np.inf)))


def jackknife(statistic: Callable[[np.ndarray], np.ndarray | float], unit: np.ndarray) -> Estimate:
    """`statistic(mask)` of all rows, with the standard error from leaving out each unit, or each of 40 sets of units.

    >>> right = np.array([1, 1, 1, 0, 1, 0])
    >>> jackknife(lambda kept: right[kept].mean(), unit=np.array([0, 0, 1, 1, 2, 2])).error.round(2).item()
    0.17
    """
    unit = numbered(unit)
    part = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % _MOST_PARTS
    parts = int(part.max()) + 1
    value = np.asarray(statistic(np.ones(len(unit), bool)), float)
    if parts < 2:
        return Estimate(value, np.full(value.shape, np.nan), 1)
    without = np.array([statistic(part != left) for left in range(parts)], float)
    variance = (parts - 1) * nanmean((without - nanmean(without, 0)) ** 2, 0)
    return Estimate(value, np.sqrt(variance), parts - 1)


def share_interval(estimate: Estimate, effective_counts: np.ndarray | float) -> np.ndarray:
    """Wilson's 95% interval for a score from 0 to 1, at the sample size that its standard error implies.

    That size never exceeds `effective_counts`, so a perfect score on few recordings still has a wide interval.
    """
    share = estimate.value
    implied = ratio(share * (1 - share) * _Z**2, estimate.margin**2, np.inf)
    size = np.maximum(np.fmin(np.where(implied > 0, implied, np.inf), effective_counts), 1e-9)
    centre = (share * size + _Z**2 / 2) / (size + _Z**2)
    half = _Z * np.sqrt(share * (1 - share) * size + _Z**2 / 4) / (size + _Z**2)
    return np.clip(np.stack([np.minimum(centre - half, share), np.maximum(centre + half, share)], axis=-1), 0, 1)


def positive_interval(estimate: Estimate) -> np.ndarray:
    """A 95% interval for an error, symmetric in its logarithm."""
    factor = np.exp(np.minimum(ratio(estimate.margin, estimate.value, 0), 50))
    return np.stack([estimate.value / factor, estimate.value * factor], axis=-1)


def effective_counts(unit: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """What each recording counts for: a unit that holds one class counts as one, however many recordings it has."""
    unit = numbered(unit)
    mixed = np.bincount(unit, strata != strata[np.unique(unit, return_index=True)[1]][unit]) > 0
    return np.where(mixed, 1, 1 / np.bincount(unit))[unit]
