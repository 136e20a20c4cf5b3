"""Splits inside the training data, for stopping, weighting, calibrating and setting thresholds."""

import numpy as np

FOLDS = 5


def inner_folds(strata: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Each recording's fold. Groups stay whole unless that leaves most held-out classes unseen in training."""
    if groups is not None:
        folds = _deal(strata, groups, rng)
        if testable(strata, folds).mean() >= 0.5:
            return folds
    return _deal(strata, np.arange(len(strata)), rng)


def testable(strata: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The recordings whose class, and some other, is still there when their fold is held out."""
    mask = np.zeros(len(strata), bool)
    for fold in np.unique(folds):
        rest = np.unique(strata[folds != fold])
        mask |= (folds == fold) & np.isin(strata, rest) & (len(rest) > 1)
    return mask


def validation_rows(strata: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The fold that can test most classes, less any class that training would otherwise lack."""
    usable = testable(strata, folds)
    return max((usable & (folds == fold) for fold in np.unique(folds)), key=lambda rows: len(set(strata[rows])))


def _deal(strata: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Deal the groups out like cards, class after class, so that every fold gets a like share of each."""
    _, first, member = np.unique(groups, return_index=True, return_inverse=True)
    order = rng.permutation(len(first))
    order = order[np.argsort(strata[first][order], kind="stable")]
    return (np.argsort(order) % FOLDS)[member]
