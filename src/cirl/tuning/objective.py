"""One trial: what a setting scores on validation recordings, and when to give up on it."""

from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from cirl.errors import CirlError
from cirl.model.confounders import ConfounderEncoder
from cirl.study.dataset import Dataset
from cirl.study.fits.running import answers, fit_on
from cirl.study.probes import residuals
from cirl.study.splits import Split, make_splits

FOLDS = 4  # one of them beside the other three is the paper's 20 to 60
_GRACE_EPOCHS, _GRACE_FOLDS = 10, 2
_MARGIN = 0.02
_SWAPS = 20
_STEPS = np.linspace(-1.5, 1.5, 7)  # in standard deviations


class Problem(NamedTuple):
    """What all the trials share. Each split's `test` rows validate."""

    estimator: BaseEstimator
    design: Dataset
    splits: list[Split]

    @classmethod
    def of(cls, estimator: BaseEstimator, design: Dataset, seed: int) -> Self:
        def tested(split: Split) -> int:
            return len(np.intersect1d(design.strata[split.train], design.strata[split.test]))

        splits = make_splits(design.recordings, folds=FOLDS, regression=design.regression, seed=seed)
        splits = [
            split for split in splits if np.ptp(design.y[split.train]) > 0 and (design.regression or tested(split))
        ]
        if not splits:
            raise CirlError(
                "No setting can be told from another, since no held-out group has a label that the others could "
                "teach. Record each label in several groups, or choose another --group."
            )
        splits.sort(key=tested, reverse=True)
        return cls(estimator, design, splits[:1] if estimator.preset == "paper" else splits)

    @property
    def objective(self) -> str:
        if self.estimator.preset == "paper":
            return f"{self.design.metric} on one validation split, at the best epoch"
        swapped = ", with the confounders swapped between recordings" if self.design.confounders else ""
        return f"{self.design.metric} over {len(self.splits)} validation folds{swapped}"


class Trial(NamedTuple):
    settings: dict[str, Any]
    bar: np.ndarray
    """The score that earlier trials usually had after each epoch or fold. Empty while none has ended."""

    def is_behind(self, curve: list[float]) -> bool:
        return len(self.bar) > 0 and curve[-1] < self.bar[min(len(curve), len(self.bar)) - 1] - _MARGIN


class _GivenUp(Exception):
    pass


def run_trial(problem: Problem, trial: Trial) -> dict[str, Any]:
    """The trial's `curve`, its score after each epoch or fold, and whether it was `pruned`."""
    curve: list[float] = []
    with suppress(_GivenUp):
        (_by_epoch if problem.estimator.preset == "paper" else _by_fold)(problem, trial, curve)
        return {"curve": curve, "pruned": False}
    return {"curve": curve, "pruned": True}


def _by_epoch(problem: Problem, trial: Trial, curve: list[float]) -> None:
    keeps_best = problem.estimator.patience is not None

    def on_epoch(model: object, losses: dict[str, float]) -> None:
        if not np.isfinite(losses["validation_loss"]):
            raise _GivenUp
        curve.append(max([losses["validation_score"], *curve[-1:] * keeps_best]))
        if len(curve) >= _GRACE_EPOCHS and trial.is_behind(curve):
            raise _GivenUp

    train, validation, *_ = problem.splits[0]
    fit_on(problem.estimator, trial.settings, problem.design, train, validation=validation, on_epoch=on_epoch)


def _by_fold(problem: Problem, trial: Trial, curve: list[float]) -> None:
    design, rows, said = problem.design, [], []
    for train, validation, *_ in problem.splits:
        if len(curve) >= _GRACE_FOLDS and trial.is_behind(curve):
            raise _GivenUp
        rows.append(validation)
        model = fit_on(problem.estimator, trial.settings, design, train)
        said.append(answers(model, design, design.recordings.take(validation).X))
        curve.append(untied_score(design, np.concatenate(rows), np.concatenate(said)))


def untied_score(design: Dataset, rows: np.ndarray, said: np.ndarray) -> float:
    """The score that these answers would have if the confounders had nothing to do with the label.

    How the answers follow the confounders is measured within each label, where the odour cannot be the cause.
    Each answer then trades its own recording's confounders for those of another, of any label.
    """
    outputs = said if design.regression else np.log(np.maximum(said, 1e-100))
    response = np.zeros_like(outputs)
    if design.confounders:
        confounder = design.recordings.confounders.iloc[rows]
        values = np.nan_to_num(ConfounderEncoder().fit(confounder).transform(confounder))
        values = np.hstack([values, _steps_along_tie(values, design.label_basis[rows])])
        response = values @ _slopes(residuals(values, design.label_basis[rows]), outputs)
    rng = np.random.default_rng(0)
    swapped = np.concatenate([outputs - response + rng.permutation(response) for _ in range(_SWAPS)])
    return design.fold_score(np.tile(rows, _SWAPS), swapped[:, 0] if design.regression else swapped.argmax(axis=1))


def _steps_along_tie(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Soft steps in the direction in which the confounders tell most of the label.

    Without them a search finds the model whose answers are level within each label, and jump with the humidity
    in between.
    """
    told = values @ _slopes(values, labels - labels.mean(axis=0))
    along = told @ np.linalg.svd(told, full_matrices=False).Vh[0]
    return np.tanh(2 * (along[:, None] / (along.std() or 1) - _STEPS)) / 2


def _slopes(values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    return np.linalg.solve(values.T @ values + np.eye(values.shape[1]), values.T @ outputs)
