"""Finding the few training recordings that would bend a whole model: a logger that died, a mistaken dose."""

import numpy as np

from cirl.model.core.ridge import principal_axes
from cirl.model.preprocessing.bins import span_means

_FAR = 10.0  # times as far out as nine recordings in ten
_COMPONENTS = 12


def find_outliers(bins: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The mask of the recordings that lie far from their class along one of the main directions of variation.

    A class that varies much is judged by its own spread, so that it loses no recording for being unlike the others.
    """
    windows = (bins @ span_means(bins.shape[2], min(8, bins.shape[2]))).reshape(len(bins), -1)
    classes = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    for rows in classes:
        windows[rows] -= np.median(windows[rows], axis=0)
    distances = np.abs(windows @ principal_axes(windows, _COMPONENTS))
    common = np.quantile(distances, 0.9, axis=0, method="lower") + 1e-3 * np.median(np.abs(windows).max(axis=1))
    far = np.zeros(len(bins), bool)
    for rows in classes:
        own = np.quantile(distances[rows], 0.9, axis=0, method="lower")
        far[rows] = (distances[rows] > _FAR * np.maximum(common, own) + 1e-3).any(axis=1) & (len(rows) > 4)
    return far
