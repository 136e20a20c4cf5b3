"""What a trial's settings score on validation recordings."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from cirl.errors import CirlError
from cirl.jobs import stop_if_cancelled
from cirl.study.dataset import Dataset
from cirl.study.fits.running import answers, fit_on
from cirl.study.splits import Split, make_splits
from cirl.tuning.swapping import swapped_score

FOLDS = 4  # one validates and three train, as in the paper's 20 to 60
Report = Callable[[float], None]


class Objective(NamedTuple):
    """The model and the data that all the trials share. Each split's `test` rows validate."""

    estimator: BaseEstimator
    dataset: Dataset
    splits: list[Split]

    @classmethod
    def of(cls, estimator: BaseEstimator, dataset: Dataset, seed: int) -> Self:
        def shared_labels(split: Split) -> int:
            return len(np.intersect1d(dataset.strata[split.train], dataset.strata[split.test]))

        splits = [
            split
            for split in make_splits(dataset.recordings, folds=FOLDS, regression=dataset.regression, seed=seed)
            if np.ptp(dataset.y[split.train]) > 0 and (dataset.regression or shared_labels(split))
        ]
        if not splits:
            raise CirlError(
                "No setting can be told from another, since no held-out group has a label that the others could "
                "teach. Record each label in several groups, or choose another --group."
            )
        splits.sort(key=shared_labels, reverse=True)
        return cls(estimator, dataset, splits[:1] if estimator.preset == "paper" else splits)

    @property
    def step(self) -> str:
        """What a trial reports its score after."""
        return "epoch" if self.estimator.preset == "paper" else "fold"

    @property
    def most_steps(self) -> int:
        return self.estimator.max_epochs if self.step == "epoch" else len(self.splits)

    @property
    def description(self) -> str:
        if self.step == "epoch":
            return f"{self.dataset.metric} on one validation split, at the best epoch"
        swapped = ", with the confounders swapped between recordings" if self.dataset.confounders else ""
        return f"{self.dataset.metric} over {len(self.splits)} validation folds{swapped}"

    def run(self, settings: dict[str, Any], report: Report) -> None:
        """Train with these settings, and report the score so far after each step. It is NaN if training diverged."""
        (self._by_epoch if self.step == "epoch" else self._by_fold)(settings, report)

    def _by_epoch(self, settings: dict[str, Any], report: Report) -> None:
        scores: list[float] = []

        def on_epoch(model: object, losses: dict[str, float]) -> None:
            scores.append(losses["validation_score"] if np.isfinite(losses["validation_loss"]) else np.nan)
            report(scores[-1] if self.estimator.patience is None else float(np.max(scores)))

        train, validation, *_ = self.splits[0]
        fit_on(self.estimator, settings, self.dataset, train, validation=validation, on_epoch=on_epoch)

    def _by_fold(self, settings: dict[str, Any], report: Report) -> None:
        dataset, rows, predicted = self.dataset, [], []
        if not dataset.regression and self.estimator.priors is None:
            settings = settings | {"priors": "equal"}  # the most probable class is then the one that `predict` gives
        for train, validation, *_ in self.splits:
            stop_if_cancelled()
            model = fit_on(self.estimator, settings, dataset, train)
            rows.append(validation)
            predicted.append(answers(model, dataset, dataset.recordings.take(validation).X))
            report(swapped_score(dataset, np.concatenate(rows), np.concatenate(predicted)))
