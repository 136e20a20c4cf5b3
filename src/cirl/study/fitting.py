"""One fit on one split: the job of which every study is made."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from cirl.errors import CirlError
from cirl.study.classical import classical_answers, classical_model
from cirl.study.design import Design
from cirl.study.importance import importance
from cirl.study.splits import Split

_MOST_TRAINING_CODES = 400


class Bench(NamedTuple):
    """What all the jobs share."""

    design: Design
    estimators: dict[str, BaseEstimator]
    seed: int


class Task(NamedTuple):
    model: str
    """A key of `Bench.estimators`, or a kind of classical model."""
    trial: str
    """`held-out` for the cross-validation itself; otherwise the control that this fit belongs to."""
    split: Split
    reads: str = "sensors"
    """For a classical model, a key of `Design.features`."""
    explain: int = 0
    """How many test recordings to disturb, to learn which sensors and moments matter."""


@dataclass
class Outcome:
    """What one fit said of its test recordings."""

    task: Task
    predicted: np.ndarray
    probabilities: np.ndarray | None = None
    coded: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """The rows of both codes: the test recordings, then a sample of the training ones."""
    task_code: np.ndarray | None = None
    confounder_code: np.ndarray | None = None
    history: dict[str, np.ndarray] = field(default_factory=dict)
    importance: dict[str, np.ndarray] = field(default_factory=dict)


class Predictions(NamedTuple):
    """The outcomes of one model in one trial, end to end. With repeats, a recording has several entries."""

    rows: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray | None
    outcomes: list[Outcome]

    @classmethod
    def of(cls, outcomes: list[Outcome]) -> "Predictions":
        chances = [outcome.probabilities for outcome in outcomes if outcome.probabilities is not None]
        return cls(
            np.concatenate([outcome.task.split.test for outcome in outcomes]),
            np.concatenate([outcome.predicted for outcome in outcomes]),
            np.concatenate(chances) if len(chances) == len(outcomes) else None,
            outcomes,
        )

    def first_repeat(self) -> "Predictions":
        return self.of([outcome for outcome in self.outcomes if outcome.task.split.repeat == 0])


def run_task(bench: Bench, task: Task) -> Outcome | CirlError:
    """A control that its data cannot support returns the reason, since the study can go on without it."""
    design, (train, test, repeat, _) = bench.design, task.split
    y = design.y[train]
    if np.ptp(y) == 0:  # nothing to learn, as when the only other class is the held-out group
        certain = None if design.regression else np.eye(len(design.classes))[np.full(len(test), y[0])]
        return Outcome(task, np.full(len(test), y[0]), certain)
    if task.model not in bench.estimators:
        trees = 100 if task.reads == "sensors" else 30
        model = classical_model(task.model, regression=design.regression, seed=bench.seed + repeat, trees=trees)
        features = design.features[task.reads]
        return Outcome(task, classical_answers(model, features[train], y, features[test]))
    try:
        estimator = bench.estimators[task.model]
        seeds = dict.fromkeys(parameters_named(estimator, "random_state"), bench.seed + repeat)
        grouped = task.trial != "random-split"  # whoever splits at random names no groups to the model either
        return _outcome(fit_on(estimator, seeds, design, train, grouped=grouped, named=True), design, task)
    except CirlError as error:
        if task.trial == "held-out":
            raise CirlError(f"In fold {task.split.fold + 1}, with {len(train)} training recordings: {error}") from error
        return error


def fit_on(
    estimator: BaseEstimator,
    settings: dict[str, Any],
    design: Design,
    rows: np.ndarray,
    *,
    validation: np.ndarray | None = None,
    grouped: bool = True,
    named: bool = False,
    **options: Any,
) -> Any:
    """A clone with these settings, fitted to these recordings alone. The `validation` rows decide when it stops.

    It learns each class's position in `design.classes`, or if `named` the name, which a user's estimator may expect.
    """
    if validation is not None:
        rows = np.union1d(rows, validation)
        options["validation"] = np.isin(rows, validation)
    part = design.recordings.take(rows)
    y = np.array(design.classes)[design.y[rows]] if named and design.classes else design.y[rows]
    unit = (design.units.unit if grouped else design.units.twin)[rows]
    groups = unit if len(np.unique(unit)) < len(unit) else None
    return clone(estimator).set_params(**settings).fit(part.X, y, confounder=part.confounder, groups=groups, **options)


def answers(model: Any, design: Design, X: list[np.ndarray], *, named: bool = False) -> np.ndarray:
    """A column of quantities, or the probability of each of the design's classes: none for one unseen in training."""
    if design.regression:
        return np.asarray(model.predict(X), float).reshape(-1, 1)
    columns = pd.Index(design.classes).get_indexer(model.classes_) if named else model.classes_
    probabilities = np.zeros((len(X), len(design.classes)))
    probabilities[:, columns] = model.predict_proba(X)
    return probabilities


def parameters_named(estimator: BaseEstimator, name: str) -> dict[str, Any]:
    """The estimator's parameter of this name, and those of any estimator inside it."""
    return {key: value for key, value in estimator.get_params().items() if key.rpartition("__")[2] == name}


def _outcome(model: Any, design: Design, task: Task) -> Outcome:
    train, test, repeat, _ = task.split
    X = design.recordings.X

    def answer(recordings: list[np.ndarray]) -> np.ndarray:
        table = answers(model, design, recordings, named=True)
        return table[:, 0] if design.regression else table

    said = answer([X[row] for row in test])
    if not np.isfinite(said).all():
        name = design.recordings.about["recording"][test[np.nonzero(~np.isfinite(said))[0][0]]]
        raise CirlError(f"The model gave no answer for {name}. Look at that recording with `cirl inspect`.")
    outcome = Outcome(task, said) if design.regression else Outcome(task, said.argmax(1), said)
    if task.trial != "held-out" or repeat > 0:
        return outcome

    outcome.coded = np.concatenate([test, train[:: -(-len(train) // _MOST_TRAINING_CODES)]])
    coded = [X[row] for row in outcome.coded]
    if hasattr(model, "transform"):
        outcome.task_code = np.asarray(model.transform(coded))
    if task.explain:
        if hasattr(model, "confounder_code") and all(parameters_named(model, "invariant").values()):
            outcome.confounder_code = np.asarray(model.confounder_code(coded))
        outcome.history = {name: np.asarray(curve) for name, curve in getattr(model, "history_", {}).items()}
        outcome.importance = importance(answer, design, task.split, task.explain)
    return outcome
