"""Telling odours apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.metrics import f1_score
from sklearn.utils.multiclass import type_of_target

from cirl.errors import CirlError
from cirl.model.adaptation.labelled import adapt_classes
from cirl.model.adaptation.new_classes import with_class
from cirl.model.adaptation.outcome import Outcome
from cirl.model.base import CIRLEstimator
from cirl.model.data.training_set import TrainingSet
from cirl.model.decision import chosen_threshold, class_priors, positive_class
from cirl.model.family import Learned, Readout
from cirl.model.inference.heads import ClassHead
from cirl.model.linear.fitting import fit_classes
from cirl.model.settings import Settings

MAX_CLASSES = 500


@dataclass(eq=False, repr=False, kw_only=True)
class CIRLClassifier(ClassifierMixin, CIRLEstimator):
    """Names the odour in a recording, from a code that holds as little of the confounder as it can.

    Parameters
    ----------
    preset : {"default", "paper"}, default="default"
        The default is CIRL's objective solved in closed form, on features of each recording. "paper" is the paper's
        network.
    baseline : int, optional
        How many leading steps are ambient air.
    length : int, optional
        Read at most this many steps. By default, the median length in training.
    invariant : bool, default=True
        False ignores the confounder. With the paper preset, that is the paper's baseline.
    adversary_weight : float, optional
        How hard the confounder is pushed out of `z_task`: 10 by default, and 0.3 in the paper preset, where 0 gives
        its "+ reconstruction" ablation.
    priors : "equal", dict or array-like of shape (classes,), optional
        How common each class will be in use. The answer is then the most probable class. By default the probabilities
        follow the training shares, while the answer weighs the classes equally, so that a rare one is still answered.
    threshold : float or str, optional
        For two classes, answer the positive one from this probability on. "youden", "sensitivity=0.9" and
        "specificity=0.9" choose the probability on held-out training groups.
    positive : label, optional
        The class that `threshold` detects. By default the rarer.
    conditional : bool, default=True
        Default preset: remove the confounder within each class, so that a moist odour keeps its signal.
    shrinkage : float, default=1
        Default preset: a factor on the regularisation of each discriminant.
    sharpness : float, default=1.5
        Default preset: how strongly the discriminants that do better on held-out groups are favoured.
    views : tuple of str, optional
        Default preset: the feature sets to use, of "all", "magnitudes", "dynamics", "ratios", "windows", "level",
        "levels", "shape" and "shapes". By default every one.
    reconstruction_weight, task_weight, learning_rate : float
        Paper preset: the other loss weights and the rate, by default those of the paper's Table 2.
    balance_weights : bool, default=False
        Paper preset: let the loss weights follow their gradients' norms, smoothed and bounded.
    max_epochs, patience : int, default=300 and 40
        Paper preset: stop after this many epochs, or this many without a better validation score.
        `patience=None` trains on all the data for all the epochs.
    random_state : int or RandomState, optional
        One seed gives one result.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, in the order of `predict_proba`'s columns.
    held_out_score_ : float or None
        Macro F1 on the training groups, each held out in turn. None if nothing could be held out.
    outliers_ : list of int
        The training recordings that lay so far from their class that they were left out.
    inseparable_ : list of str
        The confounders that the label fixes, to which no model can be invariant.
    threshold_ : float or None
        The probability that `threshold` came to.
    view_weights_ : dict of str to float
        Default preset: each feature set's share of the ensemble.
    history_ : dict of str to ndarray
        Each loss by epoch or, for the default preset, the held-out loss and score as feature sets join.
    pipeline_ : InferencePipeline
        The fitted parts: `preprocessor`, `encoder`, `head` and `monitors`.

    References
    ----------
    Confounder-Invariant Representation Learning (CIRL) for Robust Olfaction with Scarce Aroma Sensor Data.
    Sensors 2025, doi:10.3390/s25226839.

    Examples
    --------
    >>> from cirl import CIRLClassifier
    >>> from cirl.simulation import simulate
    >>> lab, wet_day = simulate("ketosis", tie=0.85), simulate("ketosis", tie=-0.85, seed=1)
    >>> model = CIRLClassifier(baseline=30, random_state=0)
    >>> model = model.fit(lab.X, lab.y, confounder=lab.confounder, groups=lab.groups)
    >>> model.score(wet_day.X, wet_day.y) > 0.7
    True
    """

    priors: Any = None
    threshold: float | str | None = None
    positive: Any = None

    _adaptation_measure = "accuracy"

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, as (recordings, classes) in the order of `classes_`."""
        return self._answers(X)[0]

    def predict(self, X: Any) -> np.ndarray:
        """A class for each recording, always. `assess` also says when not to believe it."""
        choice = self._answers(X)[1]
        return self.classes_[choice]

    def _fit_target(self, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if labels.dtype.kind == "f" and (np.isinf(labels).any() or type_of_target(labels) == "continuous"):
            raise CirlError("Unknown label type: the labels are continuous. To predict a quantity, use CIRLRegressor.")
        classes = np.unique(labels[weights > 0])
        if len(classes) < 2:
            raise CirlError(f"There is only one class, {str(classes[0])!r}. Training needs at least two.")
        if len(classes) > MAX_CLASSES:
            raise CirlError(f"There are {len(classes)} classes, past the limit of {MAX_CLASSES}. Is this a regression?")
        class_priors(self.priors, classes, np.ones(len(classes)))  # refuse a slip before the work, and not after
        self.classes_ = classes
        strata = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        return np.eye(len(classes))[strata], strata

    def _adapt(self, data: TrainingSet, labels: np.ndarray, rng: np.random.Generator) -> Outcome:
        labels = _like(self.classes_, labels)
        known = np.isin(labels, self.classes_)
        outcome = Outcome(self.pipeline_, False)
        if known.any():
            old = data.take(np.flatnonzero(known)).of_classes(
                np.searchsorted(self.classes_, labels[known]), len(self.classes_), rng
            )
            outcome = adapt_classes(self.pipeline_, old, self._settings(), rng)
        for label in np.unique(labels[~known]):
            position, others = int(np.searchsorted(self.classes_, label)), np.isin(labels, self.classes_)
            pipeline = with_class(outcome.pipeline, data.raw[labels == label], data.raw[others], position)
            outcome, self.classes_ = (
                outcome._replace(pipeline=pipeline, changed=True),
                np.union1d(self.classes_, [label]),
            )
        return outcome._replace(classes=np.searchsorted(self.classes_, labels))

    def _fit_default(self, data: TrainingSet, settings: Settings, rng: np.random.Generator) -> Learned:
        return fit_classes(data, settings, rng)

    def _head(self, readout: Readout, data: TrainingSet, learned: Learned | None) -> ClassHead:
        counts = data.weights @ data.target
        log_priors = np.log(class_priors(self.priors, self.classes_, counts / counts.sum()))
        decision_bias = log_priors * (self.priors is not None)
        if self.threshold is not None and learned:
            positive, held = positive_class(self.positive, self.classes_, counts), learned.held_out
            logits = held.outputs + log_priors
            odds = logits[:, positive] - logits[:, 1 - positive]
            cut = chosen_threshold(self.threshold, data.strata[held.rows] == positive, odds)
            self.threshold_, decision_bias = float(expit(cut)), log_priors - cut * np.eye(2)[positive]
        return ClassHead(readout, log_priors.astype(np.float32), decision_bias.astype(np.float32))

    def _held_out_score(self, data: TrainingSet, learned: Learned) -> float:
        held, head = learned.held_out, self.pipeline_.head
        assert isinstance(head, ClassHead)
        truth, said = data.strata[held.rows], np.argmax(held.outputs + head.decision_bias, axis=1)
        return float(f1_score(truth, said, labels=np.unique(truth), average="macro"))


def _like(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Further labels as text or as numbers, whichever the classes are."""
    if isinstance(classes[0], str):
        alike = labels.astype(str).astype(classes.dtype.kind)
    else:
        spelling = dict(zip(classes.astype(str).tolist(), classes.tolist(), strict=True))
        alike = np.array([spelling.get(str(label), label) for label in labels.tolist()])
        if alike.dtype.kind not in "biuf" or np.any(alike % 1):
            raise CirlError(f"The model's classes are whole numbers such as {classes[0]}, and these labels are not.")
        alike = alike.astype(np.result_type(classes, int) if np.setdiff1d(alike, classes).size else classes.dtype)
    if len(np.union1d(classes, alike)) > MAX_CLASSES:
        raise CirlError(f"These labels would take the model past the limit of {MAX_CLASSES} classes.")
    return alike
