"""The two baseline models. They read the sensors as comparators, and everything else as controls."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.covariance import ledoit_wolf
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import RidgeCV

from cirl.study.dataset.features import standardised

_LOCK = threading.RLock()


@contextmanager
def small_classes_allowed() -> Iterator[None]:
    """A few recordings a class is normal here. Enter this before starting threads, which share one list of filters."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """For code that is not safe in threads: a forest resets the warning filters, and Numba's pool can abort."""
    with _LOCK, small_classes_allowed():
        yield


def baseline_predictions(
    kind: str, train: np.ndarray, y: np.ndarray, test: np.ndarray, *, seed: int = 0, trees: int = 100
) -> np.ndarray:
    """Of a `linear` model or a `forest`, for features that may hold NaN. `y` is floats for a quantity."""
    train, test, regression = standardised(train), standardised(test, like=train), y.dtype.kind == "f"
    if kind == "linear":
        return (RidgeCV(np.logspace(-4, 4, 17)) if regression else ShrinkageLDA()).fit(train, y).predict(test)
    if regression:
        forest = RandomForestRegressor(trees, max_features="sqrt", random_state=seed)
    else:
        forest = RandomForestClassifier(trees, class_weight="balanced", random_state=seed)
    with one_at_a_time():
        return forest.fit(train, y).predict(test)


def class_means_and_covariance(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    index = np.unique(y, return_inverse=True)[1]
    means = np.array([X[index == at].mean(0) for at in range(index.max() + 1)])
    return means, ledoit_wolf(X - means[index], assume_centered=True)[0] + 1e-6 * np.eye(X.shape[1])


class ShrinkageLDA(ClassifierMixin, BaseEstimator):
    """Linear discriminant analysis with equal priors and one Ledoit-Wolf estimate of the pooled covariance.

    scikit-learn's shrinks each class apart, which is slow for many classes and fails for a class of one recording.
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> "ShrinkageLDA":
        self.classes_ = np.unique(y)
        means, covariance = class_means_and_covariance(X, y)
        self.coef_ = np.linalg.solve(covariance, means.T)
        self.intercept_ = -0.5 * np.sum(means.T * self.coef_, axis=0)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[np.argmax(X @ self.coef_ + self.intercept_, axis=1)]
