"""Finding the few training recordings that would bend a whole model: a logger that died, a mistaken dose."""

import numpy as np

from cirl.model.core.ridge import principal_axes
from cirl.model.preprocessing.bins import span_means

_FAR = 8.0  # times as far out as nine recordings in ten
_COMPONENTS = 24


def find_outliers(bins: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The mask of the recordings that lie far from their class, in all or along the axis on which classes differ.

    A class that varies much is judged by its own spread, so that it loses no recording for being unlike the others.
    """
    means = bins @ span_means(bins.shape[2], min(8, bins.shape[2]))
    # A mean would dilute a last row that the logger left unfinished.
    windows = np.concatenate([means, bins[:, :, -1:]], axis=2, dtype=float).reshape(len(bins), -1)
    classes = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    medians = np.array([np.median(windows[rows], axis=0) for rows in classes])
    for rows, median in zip(classes, medians, strict=True):
        windows[rows] -= median
    axes = principal_axes(windows, min(_COMPONENTS, max(1, len(bins) // 8)))
    axes = axes / (np.linalg.norm(windows @ axes, axis=0) + 1e-3)  # whitened, so that water hides nothing
    scores = windows @ axes
    leverage = np.sum(scores**2, axis=1)
    mahalanobis = np.sqrt(leverage / np.maximum(1 - leverage, 1e-9))  # from all the other recordings
    between = principal_axes((medians - medians.mean(axis=0)) @ axes, 1)
    distances = np.column_stack([mahalanobis, np.abs(scores @ between)])

    common, far = np.quantile(distances, 0.9, axis=0, method="lower"), np.zeros(len(bins), bool)
    for rows in classes:
        own = np.quantile(distances[rows], 0.9, axis=0, method="lower")
        far[rows] = (distances[rows] > _FAR * np.maximum(common, own) + 1e-6).any(axis=1) & (len(rows) > 4)
    return far
