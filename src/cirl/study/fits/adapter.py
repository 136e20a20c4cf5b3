"""Estimators of other libraries, given the interface of cirl's own."""

import inspect
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from cirl.errors import CirlError
from cirl.study.fits.baselines import one_at_a_time
from cirl.study.metrics import nanmean


def adapted(estimator: Any) -> Any:
    """The estimator itself if it takes recordings with their confounder, and otherwise an `ArrayAdapter` of it."""
    if not (isinstance(estimator, BaseEstimator) and (is_classifier(estimator) or is_regressor(estimator))):
        raise CirlError(
            f"{estimator!r:.80} is not a scikit-learn classifier or regressor. Give one, as in "
            "cirl.evaluate(recordings, RandomForestClassifier())."
        )
    parameters = inspect.signature(estimator.fit).parameters.values()
    open_ended = any(each.kind is each.VAR_KEYWORD for each in parameters)
    if _takes(estimator, "confounder") or (open_ended and not estimator.fit.__module__.startswith("sklearn.")):
        return estimator
    return ArrayAdapter(estimator)


class ArrayAdapter(MetaEstimatorMixin, BaseEstimator):
    """Gives an estimator raw values of one length with no gaps.

    They are `(recordings, channels, steps)`, as aeon takes them, or a flat row a recording if that is refused.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: list[np.ndarray], y: np.ndarray, confounder: Any = None, groups: Any = None) -> Self:
        # A length that nearly all recordings reach, so that padding cannot give a label away.
        self.steps_ = int(np.quantile([x.shape[1] for x in X], 0.05, method="lower"))
        self.fill_ = np.nan_to_num(nanmean(np.array([nanmean(x, 1) for x in X]), 0))
        options = _routed(self.estimator, {"confounder": confounder, "groups": groups})
        with one_at_a_time():
            try:
                self.flat_ = False
                self.model_ = clone(self.estimator).fit(self._array(X), y, **options)
            except ValueError as whole:
                self.flat_ = True
                try:
                    self.model_ = clone(self.estimator).fit(self._array(X), y, **options)
                except ValueError as flat:
                    raise CirlError(
                        f"{type(self.estimator).__name__} could be fitted neither to (recordings, channels, steps) "
                        f"({whole}) nor to a row a recording ({flat})."
                    ) from flat
        if is_classifier(self.estimator):
            self.classes_ = np.asarray(getattr(self.model_, "classes_", np.unique(y)))
        return self

    def predict(self, X: list[np.ndarray]) -> np.ndarray:
        return self._call("predict", X)

    def predict_proba(self, X: list[np.ndarray]) -> np.ndarray:
        """For a classifier with no probabilities, its scores or its answers stand in. They rank, and no more."""
        if hasattr(self.model_, "predict_proba"):
            return self._call("predict_proba", X)
        if hasattr(self.model_, "decision_function"):
            scores = self._call("decision_function", X)
            return softmax(np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores, axis=1)
        return (self.predict(X)[:, None] == self.classes_).astype(float)

    @available_if(lambda self: hasattr(self.model_, "transform"))
    def transform(self, X: list[np.ndarray]) -> np.ndarray:
        return self._call("transform", X).reshape(len(X), -1)

    def _call(self, method: str, X: list[np.ndarray]) -> np.ndarray:
        with one_at_a_time():
            return np.asarray(getattr(self.model_, method)(self._array(X)))

    def _array(self, X: list[np.ndarray]) -> np.ndarray:
        array = np.full((len(X), len(self.fill_), self.steps_), np.nan)
        for row, x in zip(array, X, strict=True):
            row[:, : x.shape[1]] = x[:, : self.steps_]
            if np.isnan(row).any():
                row[:] = pd.DataFrame(row.T).interpolate(limit_direction="both").fillna(dict(enumerate(self.fill_))).T
        return array.reshape(len(X), -1) if self.flat_ else array

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)


def _takes(estimator: Any, name: str) -> bool:
    return hasattr(estimator, "fit") and name in inspect.signature(estimator.fit).parameters


def _routed(estimator: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `fit` that bring the confounder and the groups to each step or search that takes them."""
    if isinstance(estimator, Pipeline):
        prefixed = not get_config()["enable_metadata_routing"]
        return {
            f"{name}__" * prefixed + key: value
            for name, step in estimator.steps
            for key, value in _routed(step, given).items()
        }
    if hasattr(estimator, "refit"):  # a search passes its arguments on, and the groups to its splitter
        splitter = {"groups": given["groups"]} if "Group" in type(estimator.cv).__name__ else {}
        return _routed(estimator.estimator, given) | splitter
    return {name: value for name, value in given.items() if _takes(estimator, name)}
