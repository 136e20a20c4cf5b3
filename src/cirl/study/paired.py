"""Whether one model beats another on the same folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from cirl.study.metrics import ratio
from cirl.study.splits import Split


class PairedTest(NamedTuple):
    difference: float
    p_plain: float
    """The plain paired t-test, two-sided. It is too small, because the folds' training sets overlap."""
    p_corrected: float
    """With Nadeau and Bengio's allowance for that overlap."""


def paired_test(first: Sequence[float], second: Sequence[float], splits: Sequence[Split]) -> PairedTest:
    """Compare two models' scores, one for each split."""
    gaps = np.subtract(first, second)
    if len(gaps) < 2:
        return PairedTest(float(gaps.mean()), np.nan, np.nan)
    overlap = sum(len(split.test) for split in splits) / sum(len(split.train) for split in splits)
    errors = np.sqrt(gaps.var(ddof=1) * (1 / len(gaps) + np.array([0, overlap])))
    t = ratio(abs(gaps.mean()), errors, np.inf if gaps.any() else 0)
    plain, corrected = 2 * special.stdtr(len(gaps) - 1, -t)
    return PairedTest(float(gaps.mean()), float(plain), float(corrected))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """P-values adjusted for having made several comparisons."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
