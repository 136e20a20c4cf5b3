"""Measuring a quantity."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from cirl.errors import CirlError, CirlWarning
from cirl.model.adaptation.outcome import Outcome
from cirl.model.adaptation.quantity import recalibrate
from cirl.model.base import CIRLEstimator
from cirl.model.data.folds import bands
from cirl.model.data.training_set import TrainingSet
from cirl.model.family import Learned, Readout
from cirl.model.inference.heads import QuantityHead
from cirl.model.intervals import Interval, checked_coverage
from cirl.model.linear.quantity.fitting import LearnedQuantity, fit_quantity
from cirl.model.settings import Settings

MAX_QUANTITIES = 64


@dataclass(eq=False, repr=False, kw_only=True)
class CIRLRegressor(RegressorMixin, CIRLEstimator):
    """Measures one or more quantities, such as concentrations, and says how sure each answer is.

    It suits metal oxides, electrochemical cells and particle counters with no setting. For several gases, give `fit`
    a `y` of several columns. The parameters and attributes are those of `CIRLClassifier`, but for `views` and the
    three that concern classes, and these.

    Parameters
    ----------
    coverage : float, default=0.9
        The share of true values that the intervals of `assess` should hold.

    Attributes
    ----------
    confounders_used_ : tuple of str
        The measured confounders that `predict` and `assess` make use of. It is empty unless they helped on held-out
        groups, and with `invariant=False`.

    References
    ----------
    Rothenhäusler, Meinshausen, Bühlmann and Peters, "Anchor regression: heterogeneous data meet causality", 2021.

    Lei, G'Sell, Rinaldo, Tibshirani and Wasserman, "Distribution-free predictive inference for regression", 2018.

    Examples
    --------
    >>> import numpy as np
    >>> from cirl import CIRLRegressor
    >>> rng = np.random.default_rng(0)
    >>> dose, humidity = rng.uniform(0, 100, 200), rng.uniform(20, 80, 200)
    >>> X = (500 + 2 * dose + humidity + rng.normal(0, 1, 200))[:, None]
    >>> model = CIRLRegressor(random_state=0).fit(X, dose, confounder=humidity)
    >>> answers = model.assess([[650.0], [850.0]], confounder=[50, 50])
    >>> answers["prediction"].round(-1).tolist(), answers["status"].tolist()
    ([50.0, 150.0], ['ok', 'beyond-calibration'])
    """

    coverage: float = 0.9

    _adaptation_measure = "root mean squared error"

    def predict(self, X: Any, confounder: Any = None) -> np.ndarray:
        """The quantity, always. `assess` also gives its interval, and says when not to believe it.

        Parameters
        ----------
        X : array-like of shape (recordings, channels, steps), or list of (channels, steps)
            Raw sensor values. NaN is missing.
        confounder : array-like or DataFrame, optional
            The measured confounders: a DataFrame with training's names, or an array that holds all of them in
            training's order. Where they are missing or the meter is stuck, the sensors alone answer.

        Returns
        -------
        ndarray of shape (recordings,), or (recordings, quantities) for several
        """
        answers = self._answers(X)[0] if confounder is None else self._verdict(X, confounder).answer
        return answers[:, 0] if answers.shape[1] == 1 else answers

    def _labels(self, y: Any, count: int) -> np.ndarray:
        """(recordings, quantities) numbers."""
        table = None if y is None else np.asarray(y)
        columns = list(table.T) if table is not None and table.ndim == 2 and table.size else [y]
        names = y.columns if isinstance(y, pd.DataFrame) else range(1, len(columns) + 1)
        self._names = tuple(map(str, names)) if len(columns) > 1 else ()
        if len(columns) > MAX_QUANTITIES or len(set(self._names)) < len(self._names):
            raise CirlError(f"y has {len(columns)} columns. Give at most {MAX_QUANTITIES}, with different names.")
        return np.column_stack([_numbers(CIRLEstimator._labels(self, column, count)) for column in columns])

    def _fit_target(self, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        checked_coverage(self.coverage)
        if labels.shape[1] > 1 and self.preset == "paper":
            raise CirlError("The paper preset measures one quantity. Fit a model for each, or use the default preset.")
        counted = labels[weights > 0]
        for name, values in zip(self._names or [""], counted.T, strict=True):
            if values.min() == values.max():
                label = f"{name} = {values[0]:g}" if name else f"the label {values[0]:g}"
                raise CirlError(f"All {len(values)} sample(s) have {label}, so there is nothing to learn.")
        mean = np.average(labels, axis=0, weights=weights)
        spread = np.sqrt(np.average((labels - mean) ** 2, axis=0, weights=weights))
        self._scale = np.array([mean, spread], np.float32)
        return (labels - self._scale[0]) / self._scale[1], bands(labels[:, 0], weights)

    def _adapt(self, data: TrainingSet, labels: np.ndarray, rng: np.random.Generator) -> Outcome:
        head = self.pipeline_.head
        assert isinstance(head, QuantityHead)
        if labels.shape[1] != len(head.mean) or (self._names != head.names and set(self._names) == set(head.names)):
            raise CirlError(f"y must have the model's {len(head.mean)} column(s), in order: {', '.join(head.names)}")
        return recalibrate(self.pipeline_, data, labels, self.held_out_score_)

    def _fit_default(self, data: TrainingSet, settings: Settings, rng: np.random.Generator) -> Learned:
        if settings.views:
            warnings.warn("The model of a quantity makes no use of views.", CirlWarning, stacklevel=3)
        return fit_quantity(data, self._zeros(), settings, rng)

    def _zeros(self) -> np.ndarray:
        """Where each quantity's zero lies on the target's scale."""
        return -self._scale[0].astype(float) / self._scale[1]

    def _head(self, readout: Readout, data: TrainingSet, learned: Learned | None) -> QuantityHead:
        head = QuantityHead(readout, self._scale[0], self._scale[1], self._names, coverage=float(self.coverage))
        if learned is None:
            return head
        ends = (np.array([data.target.min(axis=0), data.target.max(axis=0)]) - self._zeros()) * head.spread
        head = replace(head, calibrated=ends.astype(np.float32))
        if not learned.held_out.unseen:  # nothing tested the model, so it claims no more than the labels' mean could
            return replace(head, intervals=tuple(Interval.fit(0 * each, each, len(data)) for each in data.target.T))
        if isinstance(learned, LearnedQuantity):
            metered = learned.metered_intervals
            return replace(head, intervals=learned.intervals, correction=learned.correction, metered_intervals=metered)
        held = data.take(learned.held_out.rows)
        interval = Interval.fit(learned.held_out.outputs[:, 0], held.target[:, 0], held.independent_units)
        return replace(head, intervals=(interval,))

    def _held_out_score(self, data: TrainingSet, learned: Learned) -> float:
        answers = learned.best_answers if isinstance(learned, LearnedQuantity) else learned.held_out.outputs
        truth = data.target[learned.held_out.rows]
        return float(1 - np.mean(np.mean((answers - truth) ** 2, axis=0) / (data.target.var(axis=0) + 1e-12)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.preset != "paper"
        return tags


def _numbers(labels: np.ndarray) -> np.ndarray:
    try:
        values = labels.astype(float)
    except ValueError as error:
        raise CirlError(f"A regression needs numbers as labels ({error}).") from error
    if not (usable := np.abs(values) < 1e30).all():
        raise CirlError(f"The label of recording {usable.argmin()} is NaN or infinity.")
    return values
