"""One fit on one split: the unit of work of every study."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from cirl.errors import CirlError
from cirl.study.dataset import Dataset
from cirl.study.fits.baselines import baseline_predictions
from cirl.study.fits.importance import importance
from cirl.study.fits.profiles import for_each_profile, mixes_profiles
from cirl.study.fits.readings import readings
from cirl.study.splits import Split

_MOST_TRAINING_CODES = 400


class FitContext(NamedTuple):
    """What all the fits share."""

    dataset: Dataset
    estimators: dict[str, BaseEstimator]
    seed: int


class PlannedFit(NamedTuple):
    model: str
    """A key of `FitContext.estimators`, or a kind of baseline model."""
    purpose: str
    """`held-out` for the cross-validation itself; otherwise the control that this fit belongs to."""
    split: Split
    reads: str = "sensors"
    """For a baseline model, a key of `Dataset.features`."""
    explain: int = 0
    """How many test recordings to disturb, to learn which sensors and moments matter."""
    sensors: tuple[int, ...] = ()
    """The only sensors to read, if not all."""


@dataclass
class FitResult:
    """What one fit said of its test recordings."""

    fit: PlannedFit
    predicted: np.ndarray
    probabilities: np.ndarray | None = None
    threshold: float | None = None
    readings: list[pd.DataFrame] = field(default_factory=list)
    """For a regressor, all that it said of each quantity. `predicted` is the first."""
    coded: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """The rows of both codes: the test recordings, then a sample of the training ones."""
    task_code: np.ndarray | None = None
    confounder_code: np.ndarray | None = None
    history: dict[str, np.ndarray] = field(default_factory=dict)
    importance: dict[str, np.ndarray] = field(default_factory=dict)


class Predictions(NamedTuple):
    """The results of one model's fits for one purpose, end to end. With repeats, a recording has several entries."""

    rows: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray | None
    results: list[FitResult]

    @classmethod
    def of(cls, results: list[FitResult]) -> "Predictions":
        chances = [result.probabilities for result in results if result.probabilities is not None]
        return cls(
            np.concatenate([result.fit.split.test for result in results]),
            np.concatenate([result.predicted for result in results]),
            np.concatenate(chances) if len(chances) == len(results) else None,
            results,
        )

    @property
    def answers(self) -> np.ndarray:
        """The probabilities, or a column of the predicted quantity."""
        return self.predicted[:, None] if self.probabilities is None else self.probabilities

    def first_repeat(self) -> "Predictions":
        return self.of([result for result in self.results if result.fit.split.repeat == 0])


def run_fit(context: FitContext, fit: PlannedFit) -> FitResult | CirlError:
    """A control that its data cannot support returns the reason, since the study can go on without it."""
    dataset, (train, test, repeat, _) = context.dataset, fit.split
    if mixes_profiles(dataset, train, test) and fit.reads != "confounder":
        return for_each_profile(lambda _, part: run_fit(context, part), dataset, fit)
    if not len(train):  # a heater profile that only the test recordings have
        return guessed(dataset, fit)
    y = dataset.y[train]
    if np.ptp(y) == 0:  # nothing to learn, as when the only other class is the held-out group
        certain = None if dataset.regression else np.eye(len(dataset.classes))[np.full(len(test), y[0])]
        return FitResult(fit, np.full(len(test), y[0]), certain)
    if fit.model not in context.estimators:
        trees = 100 if fit.reads == "sensors" else 30
        features = dataset.features[fit.reads]
        if fit.sensors:
            features = features.reshape(len(features), len(dataset.recordings.X[0]), -1)[:, fit.sensors]
            features = features.reshape(len(features), -1)
        said = baseline_predictions(
            fit.model, features[train], y, features[test], seed=context.seed + repeat, trees=trees
        )
        return FitResult(fit, said)
    if fit.sensors:
        fewer = [x[list(fit.sensors)] for x in dataset.recordings.X]
        dataset = replace(dataset, recordings=replace(dataset.recordings, X=fewer))
    try:
        estimator = context.estimators[fit.model]
        seeds = dict.fromkeys(parameters_named(estimator, "random_state"), context.seed + repeat)
        grouped = fit.purpose != "random-split"  # a random split ignores groups inside the model too
        return tested(fit_on(estimator, seeds, dataset, train, grouped=grouped, named=True), dataset, fit)
    except CirlError as error:
        if fit.purpose == "held-out":
            raise CirlError(f"In fold {fit.split.fold + 1}, with {len(train)} training recordings: {error}") from error
        return error


def guessed(dataset: Dataset, fit: PlannedFit) -> FitResult:
    """Answers where there is no model: the classes in turn, or a quantity of 0."""
    count, classes = len(fit.split.test), len(dataset.classes)
    if dataset.regression:
        return FitResult(fit, np.zeros(count))
    return FitResult(fit, np.arange(count) % classes, np.full((count, classes), 1 / classes))


def fit_on(
    estimator: BaseEstimator,
    settings: dict[str, Any],
    dataset: Dataset,
    rows: np.ndarray,
    *,
    validation: np.ndarray | None = None,
    grouped: bool = True,
    named: bool = False,
    **options: Any,
) -> Any:
    """A clone with these settings, fitted to these recordings alone. The `validation` rows decide when it stops.

    It learns each class's position in `dataset.classes`, or if `named` the name, which a user's estimator may expect.
    """
    if validation is not None:
        rows = np.union1d(rows, validation)
        options["validation"] = np.isin(rows, validation)
    part = dataset.recordings.take(rows)
    if mixes_profiles(dataset, rows):
        profiles = sorted(set(part.about["heater"]))
        raise CirlError(f"The heater profiles {', '.join(profiles)} cannot be pooled. Add --keep heater={profiles[0]}.")
    y = np.array(dataset.classes)[dataset.y[rows]] if named and dataset.classes else dataset.y[rows]
    if named and len(part.label_names) > 1 and get_tags(estimator).target_tags.multi_output:
        y = part.y
    unit = (dataset.units.unit if grouped else dataset.units.duplicate)[rows]
    groups = unit if len(np.unique(unit)) < len(unit) else None
    return clone(estimator).set_params(**settings).fit(part.X, y, confounder=part.confounder, groups=groups, **options)


def answers(model: Any, dataset: Dataset, X: list[np.ndarray], *, named: bool = False) -> np.ndarray:
    """A column of quantities, or the probability of each of the dataset's classes: none for one unseen in training."""
    if dataset.regression:
        return np.asarray(model.predict(X), float).reshape(len(X), -1)[:, :1]
    columns = _positions(dataset, model.classes_) if named else model.classes_
    probabilities = np.zeros((len(X), len(dataset.classes)))
    probabilities[:, columns] = model.predict_proba(X)
    return probabilities


def _positions(dataset: Dataset, labels: np.ndarray) -> np.ndarray:
    position = {str(name): at for at, name in enumerate(np.array(dataset.classes))}
    return np.array([position[str(label)] for label in labels])


def parameters_named(estimator: BaseEstimator, name: str) -> dict[str, Any]:
    """The estimator's parameter of this name, and those of any estimator inside it."""
    return {key: value for key, value in estimator.get_params().items() if key.rpartition("__")[2] == name}


def tested(model: Any, dataset: Dataset, fit: PlannedFit) -> FitResult:
    """What a fitted model says of the test recordings."""
    train, test, repeat, _ = fit.split
    X = dataset.recordings.X

    def answer(recordings: list[np.ndarray]) -> np.ndarray:
        table = answers(model, dataset, recordings, named=True)
        return table[:, 0] if dataset.regression else table

    tables = readings(model, dataset.recordings.take(test)) if dataset.regression else []
    said = tables[0]["prediction"].to_numpy() if tables else answer([X[row] for row in test])
    if not np.isfinite(said).all():
        name = dataset.recordings.about["recording"][test[np.nonzero(~np.isfinite(said))[0][0]]]
        raise CirlError(f"The model gave no answer for {name}. Look at that recording with `cirl inspect`.")
    if dataset.regression:
        result = FitResult(fit, said, readings=tables)
    elif hasattr(model, "predict"):  # with a threshold, the answer need not be the likeliest class
        result = FitResult(fit, _positions(dataset, model.predict([X[row] for row in test])), said)
        result.threshold = getattr(getattr(model, "best_estimator_", model), "threshold_", None)
    else:
        result = FitResult(fit, said.argmax(1), said)
    if fit.purpose != "held-out" or repeat > 0:
        return result

    result.coded = np.concatenate([test, train[:: len(train) // _MOST_TRAINING_CODES + 1]])
    coded = [X[row] for row in result.coded]
    if hasattr(model, "transform"):
        result.task_code = np.asarray(model.transform(coded))[:, : 1 if len(tables) > 1 else None]
    if fit.explain:
        if hasattr(model, "confounder_code") and all(parameters_named(model, "invariant").values()):
            result.confounder_code = np.asarray(model.confounder_code(coded))
        result.history = {name: np.asarray(curve) for name, curve in getattr(model, "history_", {}).items()}
        result.importance = importance(answer, dataset, fit.split, fit.explain)
    return result
