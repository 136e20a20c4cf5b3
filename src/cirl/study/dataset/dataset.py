"""The labelled recordings of a study, and how they hang together."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.metrics import mean_squared_error

from cirl.errors import CirlError, CirlWarning
from cirl.model.data.inputs import common_steps
from cirl.recordings.recordings import Recordings
from cirl.study import metrics
from cirl.study.dataset.factors import Factor, covariates, subjects
from cirl.study.dataset.features import Confounder, ambient_features, sensor_features
from cirl.study.intervals import effective_counts, jackknife
from cirl.study.probes import residuals, smooth_basis
from cirl.study.splits import strata_of
from cirl.study.units import Units, crossed, members

MIN_RECORDINGS = 12
"""With fewer, a check could not find a fault even if there were one."""
_ENOUGH_UNITS = 8
_MOST_CLASSES = 1000


def natural_order(values: object) -> list:
    """The distinct values, with 5uL before 10uL."""

    def key(value: object) -> tuple:
        parts = re.split(r"(\d{1,18}(?:\.\d{1,18})?)", str(value).casefold())
        return [float(part) if at % 2 else part for at, part in enumerate(parts)], str(value)

    return sorted(pd.Series(values).unique().tolist(), key=key)


@dataclass(frozen=True)
class Dataset:
    recordings: Recordings
    y: np.ndarray
    """Each recording's position in `classes`, or its quantity."""
    classes: list
    """Empty for a regression."""
    strata: np.ndarray
    units: Units

    @classmethod
    def of(cls, recordings: Recordings, *, regression: bool, folds: int = 5, known: list | None = None) -> "Dataset":
        """Recordings with no label are left out. To test a fitted model, give the classes that it has `known`."""
        if "label" not in recordings.about:
            raise CirlError("The recordings have no labels. Name their column with --label, or use --path.")
        recordings = recordings.take(recordings.about["label"].notna().to_numpy())
        labels = recordings.about["label"]
        if labels.nunique() < (1 if known else 2):
            raise CirlError("Evaluation needs two or more different labels. Check them with `cirl inspect`.")
        if regression:
            classes, y = [], pd.to_numeric(labels, errors="coerce").to_numpy(float)
            if not np.isfinite(y).all():
                name, label = recordings.about.loc[~np.isfinite(y), ["recording", "label"]].iloc[0]
                raise CirlError(f"{name}: its label {label!r} is not a number. Name a column of numbers with --label.")
        else:
            labels = labels.map(str) if known else labels
            classes = natural_order([*map(str, known or ()), *labels])
            y = pd.Index(classes).get_indexer(labels)
            if len(classes) > _MOST_CLASSES or (not known and np.median(np.bincount(y)) < 2):
                raise CirlError(
                    f"There are {len(classes)} classes in {len(y)} recordings. Evaluation needs two or more recordings "
                    f"of most classes, and at most {_MOST_CLASSES} classes. For a quantity, add --regression; "
                    "to cut long logs into recordings, add --window."
                )
        units = Units.of(recordings, None if regression else y, folds)
        return cls(recordings, y, classes, strata_of(y, regression), units)

    @property
    def regression(self) -> bool:
        return not self.classes

    @property
    def metric(self) -> str:
        return "R²" if self.regression else "macro F1"

    @cached_property
    def steps(self) -> int:
        """How many steps the baselines and controls read: as for the model, so few that length tells them nothing."""
        with warnings.catch_warnings(action="ignore", category=CirlWarning):
            return common_steps(self.recordings.X, self.strata, None, None)

    @cached_property
    def confounders(self) -> list[Confounder]:
        table = self.recordings.confounders
        return [Confounder.of(str(name), table[name], self.recordings.baseline, self.steps) for name in table]

    @cached_property
    def humidity(self) -> Confounder | None:
        """The first confounder that is a quantity and varies, which is humidity wherever that was measured."""
        return next((c for c in self.confounders if c.categories is None and pd.Series(c.level).nunique() > 1), None)

    @cached_property
    def subjects(self) -> Factor | None:
        return subjects(self.recordings, self.y, len(self.classes))

    @cached_property
    def covariates(self) -> list[Factor]:
        # A quantity in a log differs from day to day by its nature, which is no shortcut.
        dates = [name for name, role in self.recordings.roles.items() if role == "date" and self.regression]
        return [one for one in covariates(self.recordings) if one.name not in dates]

    @cached_property
    def features(self) -> dict[str, np.ndarray]:
        """What the classical models read, by name."""
        found = {"sensors": sensor_features(self.recordings, self.steps).reshape(len(self.y), -1)}
        if self.recordings.baseline:
            found["ambient"] = ambient_features(self.recordings)
        if self.confounders:
            found["confounder"] = np.hstack([confounder.features for confounder in self.confounders])
        return found

    @cached_property
    def label_names(self) -> tuple[np.ndarray, list[str]]:
        """Each recording's position in a list of names: its class, or the range in which its quantity lies."""
        if not self.regression:
            return self.y, [str(name) for name in self.classes]
        ranges = [(self.y[rows].min(), self.y[rows].max()) for rows in members(self.strata)]
        return self.strata, [f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}" for low, high in ranges]

    @cached_property
    def label_basis(self) -> np.ndarray:
        return smooth_basis(self.y) if self.regression else np.eye(len(self.classes))[self.y]

    @cached_property
    def effective_counts(self) -> np.ndarray:
        return effective_counts(self.units.unit, self.strata)

    def nested_in_units(self, confounder: Confounder) -> bool:
        """Whether no category of this confounder occurs in two units, so that a split never shows one twice."""
        if confounder.categories is None or self.units.kind == "recording":
            return False
        return bool((pd.Series(self.units.unit).groupby(confounder.categories).nunique() == 1).all())

    def explained_by_label(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        """The share of the variance in `(rows, k)` values that the label explains, less its share by chance."""
        known = np.isfinite(values[:, 0])
        values, basis = values[known], self.label_basis[rows][known]
        df = len(values) - np.count_nonzero(basis.any(0))
        if df < 1 or not np.ptp(values, axis=0).any():
            return 0.0
        return float(1 - np.sum(residuals(values, basis) ** 2) / df / values.var(0, ddof=1).sum())

    def score(self, rows: np.ndarray, predicted: np.ndarray) -> float:
        return (metrics.r2 if self.regression else metrics.macro_f1)(self.y[rows], predicted)

    def chance(self, rows: np.ndarray, predicted: np.ndarray) -> float:
        return 0.0 if self.regression else metrics.chance_f1(self.y[rows], predicted)

    def fold_score(self, rows: np.ndarray, predicted: np.ndarray) -> float:
        """The score of one fold or group. R² uses the variance of all labels, since one group may have none."""
        if self.regression:
            return 1 - mean_squared_error(self.y[rows], predicted) / self.y.var() if len(rows) else np.nan
        return self.score(rows, predicted)

    def p_above_zero(
        self, statistic: Callable[[np.ndarray], float], rows: np.ndarray, *, fixed_units: bool, inflation: float = 1
    ) -> float:
        """A jackknife test of `statistic(mask over rows)`, over whole units where there are enough.

        Few units give the test no power, so it is also run with each class within a unit as a unit. A claim about
        these `fixed_units` only may count each recording, unless that is a window or its unit has a single label.
        """
        unit = self.units.unit
        partitions = [unit]
        if self.units.count < _ENOUGH_UNITS:
            exchangeable = fixed_units and self.units.position.max() == 0
            alone = np.where(exchangeable & (self.effective_counts == 1), self.units.duplicate, 0)
            partitions.append(crossed(crossed(unit, self.strata), alone))
        estimates = (jackknife(statistic, partition[rows]) for partition in partitions)
        return min(one._replace(error=one.error * np.sqrt(inflation)).p_above() for one in estimates)
