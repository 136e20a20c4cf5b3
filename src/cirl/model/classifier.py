"""Telling odours apart."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import type_of_target

from cirl.errors import CirlError
from cirl.model.arrays import Weights
from cirl.model.estimator import CIRLEstimator

MAX_CLASSES = 500


class CIRLClassifier(ClassifierMixin, CIRLEstimator):
    """Names the odour in a recording, from a code that holds as little of the confounder as it can.

    Parameters
    ----------
    preset : "default" or "paper"
        The default is solved in closed form on summaries of each recording. "paper" is the paper's network.
    baseline : int or None
        How many leading steps are ambient air.
    length : int or None
        Read at most this many steps. By default, the median length in training.
    invariant : bool
        False ignores the confounder. With the paper preset, that is the paper's baseline.
    adversary_weight : float or None
        How hard the confounder is pushed out of `z_task`: 10 by default, 0.3 in the paper preset. With the paper
        preset, 0 gives its "+ reconstruction" ablation.
    conditional : bool
        Default preset: remove the confounder within each class, so that a moist odour keeps its signal.
    shrinkage, sharpness : float
        Default preset: a factor on each member's regularisation, and how strongly the better members are favoured.
    views : tuple of str or None
        Default preset: the views of a recording that members may read. All by default.
    refine_epochs : int
        Default preset: epochs of the training loop to run from the solved weights.
    reconstruction_weight, task_weight, learning_rate : float
        The training loop's other loss weights and its rate, by default those of the paper's Table 2.
    balance_weights : bool
        Let the loss weights follow their gradients' norms, smoothed and bounded.
    max_epochs, patience : int
        Paper preset: stop after this many epochs, or this many without a better validation score.
        `patience=None` trains on all the data for all the epochs.
    random_state : int, RandomState or None
        One seed gives one result.
    """

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        return self._answers(X)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class, always. `assess` also says when not to believe it."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _fit_target(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, Weights]:
        if labels.dtype.kind == "f" and (np.isinf(labels).any() or type_of_target(labels) == "continuous"):
            raise CirlError("Unknown label type: the labels are continuous. To predict a quantity, use CIRLRegressor.")
        classes, strata = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise CirlError(f"There is only one class, {str(classes[0])!r}. Training needs at least two.")
        if len(classes) > MAX_CLASSES:
            raise CirlError(f"There are {len(classes)} classes, past the limit of {MAX_CLASSES}. Is this a regression?")
        self.classes_ = classes
        return np.eye(len(classes))[strata], strata, {}

    def _known_target(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        target = labels.astype(str)[:, None] == self.classes_.astype(str)
        if not target.any(axis=1).all():
            raise CirlError(
                f"The model does not know the class {str(labels[target.any(axis=1).argmin()])!r}; it knows "
                f"{', '.join(self.classes_.astype(str))}. To add a class, train again."
            )
        return target.astype(float), target.argmax(axis=1)

    def _describe(self, answer: np.ndarray, refused: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        prediction = self.classes_.astype(object)[answer.argmax(axis=1)]
        prediction[refused] = "unknown"
        return prediction, {f"p_{label}": column for label, column in zip(self.classes_, answer.T, strict=True)}
