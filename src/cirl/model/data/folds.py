"""Dealing recordings to folds, for a model's own held-out answers and for an evaluation's."""

import numpy as np

FOLDS = 5


def bands(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A quantity as up to five ranges that hold about as many recordings each, which stand in for classes."""
    rank = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(rank, weights)
    count = np.clip(sizes.sum() // 10, 1, 5)
    band = np.minimum((np.cumsum(sizes) - sizes) * count // sizes.sum(), count - 1)
    return np.unique(band[rank], return_inverse=True)[1]


def deal(unit: np.ndarray, strata: np.ndarray, folds: int, seed: int | np.random.Generator) -> np.ndarray:
    """A fold for each recording, with units whole and each stratum spread as evenly as they allow.

    scikit-learn's StratifiedGroupKFold sorts unequal groups into one order, so its repeats would be copies.
    """
    unit = np.unique(unit, return_inverse=True)[1]
    share = np.zeros((unit.max() + 1, strata.max() + 1))
    np.add.at(share, (unit, strata), 1)
    folds = min(folds, len(share), max(2, int(share.sum(0).max())))
    share /= np.maximum(share.sum(0), 1)
    size = share.sum(1) * np.random.default_rng(seed).uniform(1, 1.5, len(share))
    held, fold = np.zeros((folds, share.shape[1])), np.empty(len(share), int)
    for chosen in np.argsort(-size):
        fold[chosen] = np.argmin(held @ (share[chosen] + 1e-6 * share[chosen].sum()))
        held[fold[chosen]] += share[chosen]
    return fold[unit]


def inner_folds(strata: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Each recording's fold. Groups stay whole unless that leaves most held-out classes unseen in training."""
    if groups is not None:
        folds = deal(groups, strata, FOLDS, rng)
        if testable(strata, folds).mean() >= 0.5:
            return folds
    return deal(np.arange(len(strata)), strata, FOLDS, rng)


def testable(strata: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The recordings whose class is still there when their fold is held out, with some other if there is one."""
    mask, needed = np.zeros(len(strata), bool), min(2, len(np.unique(strata)))
    for fold in np.unique(folds):
        rest = np.unique(strata[folds != fold])
        mask |= (folds == fold) & np.isin(strata, rest) & (len(rest) >= needed)
    return mask


def inner_splits(strata: np.ndarray, folds: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows to fit and the rows to test, for each fold that can be tested. With one recording a class, none."""
    usable = testable(strata, folds)
    return [(np.flatnonzero(folds != k), np.flatnonzero(usable & (folds == k))) for k in np.unique(folds[usable])]


def validation_rows(strata: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """The fold that can test most classes, less any class that training would otherwise lack."""
    usable = testable(strata, folds)
    return max((usable & (folds == fold) for fold in np.unique(folds)), key=lambda rows: len(set(strata[rows])))
