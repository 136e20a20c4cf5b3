"""CIRL's removal of the confounder, for any features and any model."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from cirl.errors import CirlError
from cirl.model.confounders.response import residuals
from cirl.model.core.arrays import inverse_or_zero
from cirl.model.core.ridge import solve_shrunk
from cirl.model.data.folds import bands
from cirl.model.data.training_set import TrainingSet

_SHRINKAGE = 1e-3


class ConfounderRemover(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Takes a confounder's effect out of features, and needs the confounder in training only.

    It learns how the features respond to the confounder within each class, and projects that response away. Unlike an
    eraser that ignores the label, it keeps an odour that was always recorded wet, as far as that odour differs from
    water. Use it on features that respond about linearly, such as the logarithms of a metal-oxide array's window means.

    Attributes
    ----------
    components_ : ndarray of shape (directions, features)
        The directions in which the confounder moves the features. There are none if it shows no more effect than
        chance would, or none that holds in held-out groups.
    filters_ : ndarray of shape (features, directions)
        They measure how far a row lies along each direction.
    mean_ : ndarray of shape (features,)

    References
    ----------
    Confounder-Invariant Representation Learning (CIRL) for Robust Olfaction with Scarce Aroma Sensor Data.
    Sensors 2025, doi:10.3390/s25226839.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from cirl import ConfounderRemover
    >>> rng, y = np.random.default_rng(0), np.arange(200) % 2
    >>> def sensors(humidity):
    ...     return humidity[:, None] + np.outer(y, [0.3, -0.3, 0]) + rng.normal(0, 0.1, (200, 3))
    >>> humidity = 3 * y + rng.normal(size=200)  # the second odour is the wetter
    >>> model = make_pipeline(ConfounderRemover(), LogisticRegression())
    >>> model = model.fit(sensors(humidity), y, confounderremover__confounder=humidity)
    >>> model.score(sensors(3 - humidity), y) > 0.9  # and now it is the drier
    True
    """

    def fit(self, X: Any, y: Any = None, *, confounder: Any = None, groups: Any = None) -> Self:
        """Learn the response to the confounder.

        Parameters
        ----------
        X : array-like of shape (recordings, features)
        y : array-like of shape (recordings,), optional
            Classes or a quantity. Without it, all that goes with the confounder is removed, whatever its cause.
        confounder : array-like or DataFrame
            In any form that `CIRLClassifier.fit` takes.
        groups : array-like of shape (recordings,), optional
            Each recording's day, subject or device.

        Returns
        -------
        self
        """
        if confounder is None:
            raise CirlError(
                "ConfounderRemover needs confounder=. In a pipeline, pass confounderremover__confounder= to fit, or "
                "request it with set_fit_request(confounder=True)."
            )
        X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        target, strata = _target(np.zeros(len(X)) if y is None else np.asarray(y).ravel(), len(X))
        self.mean_, spread = X.mean(axis=0), X.std(axis=0)
        standard = (X - self.mean_) * inverse_or_zero(spread, 0)
        data = TrainingSet.of(X[:, :, None], 0, target, strata, np.random.default_rng(0), confounder, groups)
        data.inseparable()
        # A projection cannot be done by halves, so a response is believed in full or not at all.
        response = data.response(np.arange(len(X)), 1.0 * (data.trust(standard) > 0.5))
        slopes = response.slopes(standard)
        noise = residuals(standard - response.confounders @ slopes, response.basis) / np.sqrt(len(X))
        moved = response.covariance_root(slopes)
        (filters,) = solve_shrunk(noise, moved.T, [_SHRINKAGE])
        strengths, axes = np.linalg.eigh(moved @ filters)
        # What slopes of pure noise reach: the edge of the Marchenko-Pastur law, grown by the tie to the label.
        chance = (X.shape[1] ** 0.5 + len(moved) ** 0.5) ** 2 * (1 + response.error_inflation()) / len(X)
        strengths, axes = strengths[strengths > chance], axes[:, strengths > chance]
        self.components_ = axes.T @ moved * spread
        self.filters_ = inverse_or_zero(spread, 0)[:, None] * (filters @ axes) / strengths
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The features as they would be at training's mean confounder, in their own units."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        return X - (X - self.mean_) @ self.filters_ @ self.components_


def _target(y: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if len(y) != count:
        raise CirlError(f"There are {count} recordings, but y has {len(y)} labels.")
    if type_of_target(y) == "continuous" or (y.dtype.kind in "fiu" and len(set(y)) > count / 2):
        return ((y - y.mean()) / y.std())[:, None], bands(y)
    strata = np.unique(y, return_inverse=True)[1]
    return np.eye(strata.max() + 1)[strata], strata
