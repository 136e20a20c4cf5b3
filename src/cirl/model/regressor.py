"""Measuring a quantity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from cirl.errors import CirlError
from cirl.model.base import CIRLEstimator
from cirl.model.family import Learned, Readout
from cirl.model.folds import bands
from cirl.model.heads import QuantityHead
from cirl.model.linear.quantity import fit_quantity
from cirl.model.settings import Settings
from cirl.model.training_set import TrainingSet


@dataclass(eq=False, repr=False, kw_only=True)
class CIRLRegressor(RegressorMixin, CIRLEstimator):
    """Predicts a quantity, such as a concentration. Its parameters are those of `CIRLClassifier`."""

    def predict(self, X: Any) -> np.ndarray:
        """The quantity, always. `assess` also says when not to believe it."""
        return self._answers(X)[0][:, 0]

    def _fit_target(self, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = _quantities(labels)
        if values.min() == values.max():
            raise CirlError(f"All {len(values)} sample(s) have the label {values[0]:g}, so there is nothing to learn.")
        self._scale = np.array([[values.mean()], [values.std()]], np.float32)
        return (values[:, None] - self._scale[0]) / self._scale[1], bands(values)

    def _known_target(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, head = _quantities(labels), self.pipeline_.head
        assert isinstance(head, QuantityHead)
        return (values[:, None] - head.mean) / head.spread, bands(values)

    def _fit_default(self, data: TrainingSet, settings: Settings, rng: np.random.Generator) -> Learned:
        return fit_quantity(data, settings, rng)

    def _head(self, readout: Readout, data: TrainingSet, learned: Learned | None) -> QuantityHead:
        return QuantityHead(readout, *self._scale)

    def _held_out_score(self, data: TrainingSet, learned: Learned) -> float:
        return float(1 - np.mean((learned.held_out.outputs - data.target[learned.held_out.rows]) ** 2))


def _quantities(labels: np.ndarray) -> np.ndarray:
    try:
        values = labels.astype(float)
    except ValueError as error:
        raise CirlError(f"A regression needs numbers as labels ({error}).") from error
    if not np.isfinite(values).all():
        raise CirlError(f"The label of recording {np.isfinite(values).argmin()} is NaN or infinity.")
    return values
