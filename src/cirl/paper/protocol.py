"""One data set under the paper's protocol: a fold tests, the next validates, and the others train."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor

from cirl.errors import CirlError
from cirl.model.confounders.encoding import as_matrix
from cirl.recordings.recordings import Recordings
from cirl.study.dataset import Dataset
from cirl.study.dataset.features import window_means
from cirl.study.metrics import nanmean
from cirl.study.provenance import fingerprint
from cirl.study.splits import Split, make_splits
from cirl.workflow import ModelSettings, build

FOLDS = 5
_TRACE_WINDOWS = 32


class Fold(NamedTuple):
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class FoldedDataset:
    estimator: BaseEstimator
    dataset: Dataset
    folds: list[Fold]
    confounder: str
    """The column that the paper's adversary is given and the probes read."""
    probed: str
    """What the probes read of it, in words."""
    humidity: np.ndarray
    """The probes' target, a row a recording. A row is all NaN or has none."""

    @classmethod
    def of(cls, recordings: Recordings, settings: ModelSettings) -> Self:
        estimator = build(recordings, settings)
        if is_regressor(estimator):
            raise CirlError("The paper's tables are of classes, and these labels are quantities. Use `cirl evaluate`.")
        estimator.set_params(priors="equal")  # the most probable class is then the one that `predict` gives
        dataset = Dataset.of(recordings, regression=False, folds=FOLDS)
        return cls(estimator, dataset, _folds(dataset, settings.seed), *_probed(dataset))

    @property
    def with_one_confounder(self) -> Dataset:
        """The paper's adversary reads humidity alone. A second trace would halve humidity's share of its loss."""
        recordings = self.dataset.recordings
        return replace(
            self.dataset, recordings=replace(recordings, confounders=recordings.confounders[[self.confounder]])
        )

    @property
    def splits(self) -> list[Split]:
        return [Split(fold.train, fold.test) for fold in self.folds]

    def describe(self) -> dict[str, Any]:
        units, sizes = self.dataset.units, np.mean([list(map(len, fold)) for fold in self.folds], axis=0)
        return {
            "recordings": len(self.dataset.y),
            "classes": len(self.dataset.classes),
            "folds": len(self.folds),
            "shares": "/".join(f"{size / len(self.dataset.y) * 100:.0f}" for size in sizes),
            "kept_whole": units.kind,
            "units": units.count,
            "confounder": self.probed,
            "fingerprint": fingerprint(self.dataset.recordings),
        }


def _folds(dataset: Dataset, seed: int) -> list[Fold]:
    splits = make_splits(dataset.recordings, folds=FOLDS, seed=seed)
    folds = [
        Fold(np.intersect1d(this.train, after.train), np.intersect1d(this.train, after.test), this.test)
        for this, after in zip(splits, [*splits[1:], splits[0]], strict=True)
    ]
    if any(len(set(dataset.y[fold.train])) < 2 or not len(fold.validation) for fold in folds):
        raise CirlError(
            f"The paper's protocol holds out two folds at a time, and with each {dataset.units.kind} kept whole "
            f"({dataset.units.count} in all) that leaves fewer than two classes to train on. Record each class in "
            "three or more groups, or choose another --group."
        )
    return folds


def _probed(dataset: Dataset) -> tuple[str, str, np.ndarray]:
    """The humidity trace with its gaps bridged; without one, the first category that varies, one-hot."""
    if dataset.humidity:
        name, baseline = dataset.humidity.name, dataset.recordings.baseline
        cells = list(dataset.recordings.confounders[name])
        traces = as_matrix(cells, int(np.quantile([np.size(cell) for cell in cells], 0.5, method="higher")))
        if baseline and traces.shape[1] > baseline:
            # The sensors are read against their ambient level, so no code could tell the ambient humidity.
            name, traces = f"the rise in {name}", traces - nanmean(traces[:, :baseline], 1)[:, None]
        windows = pd.DataFrame(window_means(traces, min(_TRACE_WINDOWS, traces.shape[1])))
        return dataset.humidity.name, name, windows.interpolate(axis=1, limit_direction="both").to_numpy()
    for confounder in dataset.confounders:
        if confounder.categories is not None and np.ptp(confounder.categories) > 0:
            return confounder.name, confounder.name, confounder.measures[confounder.name]
    raise CirlError("The paper's study needs a confounder that varies, such as humidity. Name it with --confounder.")
