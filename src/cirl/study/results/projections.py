"""Principal component and discriminant scores of the recordings, with each sensor's loadings."""

from typing import Any

import numpy as np
from scipy.linalg import eigh
from sklearn.decomposition import PCA

from cirl.study.dataset import Dataset
from cirl.study.dataset.features import standardised
from cirl.study.fits.baselines import class_means_and_covariance
from cirl.study.splits import Split

_MOST_COMPONENTS = 100


def projections(dataset: Dataset, split: Split) -> dict[str, Any]:
    """A discriminant can part any labels that it is fitted to, so it is fitted to the split's training recordings."""
    features, label = standardised(dataset.features["sensors"]), dataset.label_names[0]
    if not features.any():
        return {}
    pca = PCA(
        min(_MOST_COMPONENTS, *features.shape),
        svd_solver="full" if min(features.shape) < 500 else "randomized",
        random_state=0,
    )
    components = pca.fit_transform(features)
    found = {"pca": _projection(dataset, features, components[:, :2], pca.explained_variance_ratio_[:2])}
    if 1 < len(set(label[split.train])) < len(split.train):
        means, within = class_means_and_covariance(components[split.train], label[split.train])
        spread, axes = eigh(np.atleast_2d(np.cov(means.T)), within)
        kept = slice(None, -min(len(means), 3), -1)
        found["discriminant"] = _projection(
            dataset, features, components @ axes[:, kept], spread[kept] / (spread.sum() or 1)
        )
        found["discriminant"] |= {"held_out": np.isin(np.arange(len(label)), split.test)}
    return found


def _projection(dataset: Dataset, features: np.ndarray, scores: np.ndarray, shares: np.ndarray) -> dict[str, Any]:
    """A sensor's loading is the correlation of its response with the axis, in the window where that is strongest."""
    correlations = (features.T @ standardised(scores) / len(scores)).reshape(
        len(dataset.recordings.X[0]), -1, len(shares)
    )
    strongest = np.sum(correlations**2, axis=2).argmax(1)
    return {"scores": scores, "shares": shares, "loadings": correlations[np.arange(len(strongest)), strongest]}
