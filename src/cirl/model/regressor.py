"""Measuring a quantity."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from cirl.errors import CirlError
from cirl.model.arrays import Weights, in_float32
from cirl.model.estimator import CIRLEstimator

_BANDS = 4


class CIRLRegressor(RegressorMixin, CIRLEstimator):
    """Predicts a quantity, such as a concentration. Its parameters are those of `CIRLClassifier`."""

    def predict(self, X: Any) -> np.ndarray:
        """The quantity, always. `assess` also says when not to believe it."""
        return self._answers(X)[:, 0]

    def _fit_target(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, Weights]:
        values = _quantities(labels)
        if values.min() == values.max():
            raise CirlError(f"All {len(values)} sample(s) have the label {values[0]:g}, so there is nothing to learn.")
        scaling = {"target.mean": values.mean(keepdims=True), "target.spread": values.std(keepdims=True)}
        target = (values[:, None] - values.mean()) / values.std()
        return target, _bands(values), in_float32(scaling)

    def _known_target(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, weights = _quantities(labels), self.pipeline_.weights
        return (values[:, None] - weights["target.mean"]) / weights["target.spread"], _bands(values)

    def _describe(self, answer: np.ndarray, refused: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        return np.where(refused, np.nan, answer[:, 0]), {}


def _quantities(labels: np.ndarray) -> np.ndarray:
    try:
        values = labels.astype(float)
    except ValueError as error:
        raise CirlError(f"A regression needs numbers as labels ({error}).") from error
    if not np.isfinite(values).all():
        raise CirlError(f"The label of recording {np.isfinite(values).argmin()} is NaN or infinity.")
    return values


def _bands(values: np.ndarray) -> np.ndarray:
    ranks = np.unique(values, return_inverse=True)[1]
    return ranks * min(_BANDS, max(2, len(values) // 3)) // (ranks.max() + 1)
