"""What the classifier and the regressor share: checking the data once, and handing them to a family of models."""

import os
import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import KW_ONLY, dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, _safe_indexing, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from threadpoolctl import ThreadpoolController

from cirl.errors import CirlError, CirlWarning, OutlierWarning
from cirl.model.adaptation.familiarity import familiar_with, usable_rows
from cirl.model.adaptation.outcome import Outcome
from cirl.model.adaptation.units import match_units
from cirl.model.adaptation.unlabelled import adapt_unlabelled, remember
from cirl.model.data.inputs import as_mask, as_traces, as_weights, common_steps, padded
from cirl.model.data.training_set import TrainingSet
from cirl.model.family import Encoder, Learned, Readout
from cirl.model.inference.heads import ClassHead, QuantityHead
from cirl.model.inference.pipeline import InferencePipeline
from cirl.model.inference.predictor import Predictor
from cirl.model.monitoring.monitors import Monitors
from cirl.model.monitoring.ranges import fit_ranges, lively_meters, widened
from cirl.model.neural.fitting import fit_network
from cirl.model.preprocessing.preprocessor import Preprocessor
from cirl.model.settings import FeatureSet, Settings
from cirl.model.storage import file

_thread_pools = cache(ThreadpoolController)


@dataclass(eq=False, repr=False)
class CIRLEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Predictor, BaseEstimator):
    """The base of `CIRLClassifier`, which describes the parameters, and `CIRLRegressor`."""

    preset: str = "default"
    _: KW_ONLY
    baseline: int | None = None
    length: int | None = None
    invariant: bool = True
    conditional: bool = True
    adversary_weight: float | None = None
    shrinkage: float = 1.0
    sharpness: float = 1.5
    views: tuple[FeatureSet, ...] | None = None
    reconstruction_weight: float = 1.0
    task_weight: float = 1.5
    balance_weights: bool = False
    learning_rate: float | None = None
    max_epochs: int = 300
    patience: int | None = 40
    random_state: int | np.random.RandomState | None = None

    _adaptation_measure: ClassVar[str]

    transform = Predictor.transform  # scikit-learn's set_output wraps only what a class itself defines

    def fit(
        self,
        X: Any,
        y: Any,
        *unnamed: Any,
        confounder: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
        validation: Any = None,
        on_epoch: Callable[[Self, dict[str, float]], None] | None = None,
    ) -> Self:
        """Learn from raw recordings.

        Parameters
        ----------
        X : array-like of shape (recordings, channels, steps), or list of (channels, steps)
            Raw sensor values. NaN is missing. A table of (recordings, channels) has one step.
        y : array-like of shape (recordings,)
            The labels.
        *unnamed
            `confounder` and `groups` may be given third and fourth. One number a recording must be named, since
            scikit-learn's estimators take weights in that place.
        confounder : array-like or DataFrame, optional
            (n,) numbers or strings, (n, k) for up to four confounders, traces as (n, steps) or (n, k, steps), or a
            DataFrame whose cells are numbers, categories or traces.
        groups : array-like of shape (recordings,), optional
            Each recording's day, subject or device. Inner splits keep groups whole.
        sample_weight : array-like of shape (recordings,), optional
            How much each recording counts. A weight of 0 leaves it out.
        validation : boolean array of shape (recordings,), optional
            Paper preset: the recordings that decide when to stop.
        on_epoch : callable, optional
            Paper preset: called as `on_epoch(model, losses)` after each epoch, with the model as it then stands.

        Returns
        -------
        self
        """
        if unnamed:
            confounder, groups = _named(unnamed, confounder, groups)
        settings, traces = self._settings(), as_traces(X)
        settings.warn_of_unused()
        self._check_names(X, reset=True)
        labels, weights = self._labels(y, len(traces)), as_weights(sample_weight, len(traces))
        target, strata = self._fit_target(labels, weights)
        steps = common_steps(traces, strata, self.length, self.baseline)
        rng = self._generator()
        data = TrainingSet.of(
            padded(traces, steps), self.baseline or 0, target, strata, rng, confounder, groups, weights
        )
        self.n_features_in_ = len(traces[0])
        numbered = (f"channel {index}" for index in range(self.n_features_in_))
        self.channels_ = tuple(getattr(self, "feature_names_in_", numbered))
        self.reading_, self.provenance_, self.step_seconds_, self.threshold_ = {}, {}, None, None
        self.inseparable_ = data.inseparable() if self.invariant else []

        def report(preprocessor: Preprocessor, encoder: Encoder, readout: Readout, losses: dict[str, float]) -> None:
            self.pipeline_ = InferencePipeline(steps, preprocessor, encoder, self._head(readout, data, None))
            if on_epoch:
                on_epoch(self, losses)

        # Small products lose by threading, and one thread gives one result on any number of cores.
        with _thread_pools().limit(limits=1, user_api="blas"):
            if settings.preset == "paper":
                learned = fit_network(data, settings, rng, as_mask(validation, len(data)), on_epoch and report)
            else:
                rng = self._generator()
                data = data.distinct(rng)
                learned = self._fit_default(data, settings, rng)
            self.outliers_ = np.sort(np.delete(data.positions, learned.rows)).tolist()
            data = data.take(learned.rows) if self.outliers_ else data
            head = self._head(learned.readout, data, learned)
            monitors = Monitors.fit(data, learned, classes=isinstance(head, ClassHead))
            self.ranges_, self.lively_meters_ = fit_ranges(data, learned.bins), lively_meters(data)
            memory = remember(data, learned) if isinstance(head, ClassHead) and settings.preset != "paper" else None
        self.pipeline_ = InferencePipeline(steps, learned.preprocessor, learned.encoder, head, monitors, memory)
        self.adaptation_ = {}
        self.history_, self.view_weights_ = learned.history, learned.view_weights
        self.held_out_score_ = self._held_out_score(data, learned) if learned.held_out.unseen else None
        if self.outliers_:
            warnings.warn(OutlierWarning([f"recording {row}" for row in self.outliers_]), stacklevel=2)
        if validation is not None and settings.preset != "paper":
            warnings.warn("Only the paper preset makes use of validation.", CirlWarning, stacklevel=2)
        return self

    def adapt(
        self, X: Any, y: Any = None, confounder: Any = None, *, groups: Any = None, reference: Any = None
    ) -> Self:
        """A copy of the model, updated to a new day or device from recordings made there.

        It moves only as far as the recordings support, and keeps the old answers where the new would be no better.
        Recordings with a sensor fault or a missing label are left out, with a warning.

        Parameters
        ----------
        X : array-like of shape (recordings, channels, steps), or list of (channels, steps)
            Raw sensor values. The training data are not needed.
        y : array-like of shape (recordings,), optional
            The labels. A label that a classifier does not know becomes a new class. With neither `y` nor `reference`,
            `X` must be a session that holds every class, in about training's shares.
        confounder : array-like or DataFrame, optional
            The measured confounder, in any form that `fit` takes. Its values are in range from then on.
        groups : array-like of shape (recordings,), optional
            The recordings of one group are held out together when the update is tested.
        reference : array-like like `X`, optional
            The same samples, row by row, as the unit that the model was trained on measured them. Each sensor is then
            corrected to read as that unit's.

        Returns
        -------
        estimator
            Its `adaptation_` holds the `way` that was taken, the number of `recordings`, whether the answers
            `changed`, the `added` classes, and a held-out `measure` with its value `before` and `after`.

        Raises
        ------
        CirlError
            Without labels, if that did harm on training's held-out groups, or the session is small or lopsided.

        Examples
        --------
        >>> from cirl import CIRLClassifier
        >>> rng, y = np.random.default_rng(0), np.arange(60) % 2
        >>> X = rng.normal(100 + 10 * y[:, None, None], 1, (60, 2, 8))
        >>> model = CIRLClassifier(random_state=0).fit(X[:40], y[:40])
        >>> adapted = model.adapt(1.2 * X[40:44], y[40:44])
        >>> model.score(1.2 * X[44:], y[44:]), adapted.score(1.2 * X[44:], y[44:])
        (0.5, 1.0)
        """
        raw, adapted, rng = self._raw(X), copy(self), self._generator()
        if y is not None and np.shape(y)[:1] != (len(raw),):
            raise CirlError(f"There are {len(raw)} recordings, but y has the shape {np.shape(y)}. Give a label each.")
        with _thread_pools().limit(limits=1, user_api="blas"):
            if reference is not None:
                way, measure = "shared samples", "distance between the units"
                outcome = match_units(self.pipeline_, raw, self._raw(reference))
                adapted.pipeline_ = outcome.pipeline
            labelled = np.ones(len(raw), bool) if y is None else ~pd.isna(pd.DataFrame(y)).any(axis=1).to_numpy()
            rows = np.flatnonzero(usable_rows(adapted.pipeline_, raw, labelled, self.channels_))
            no_target = np.zeros((len(raw), 1)), np.zeros(len(raw), int)
            data = TrainingSet.of(raw, self.pipeline_.baseline, *no_target, rng, confounder, groups).take(rows)
            if y is not None:
                way, measure = "labels", self._adaptation_measure
                outcome = adapted._adapt(data, adapted._labels(_safe_indexing(y, rows), len(rows)), rng)
            elif reference is None:
                way, measure, outcome = "no labels", "", adapt_unlabelled(self.pipeline_, data.raw)
            adapted.pipeline_ = familiar_with(outcome.pipeline, data.raw, outcome.classes)
        adapted.ranges_ = widened(self.ranges_, data)
        adapted.adaptation_ = {
            "way": way,
            "recordings": len(rows),
            "changed": outcome.changed or adapted.pipeline_.unit is not self.pipeline_.unit,
            "added": np.setdiff1d(getattr(adapted, "classes_", []), getattr(self, "classes_", [])).tolist(),
            "measure": measure,
            "before": outcome.before,
            "after": outcome.after,
        }
        return adapted

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `cirl.load` opens."""
        check_is_fitted(self)
        file.write(file.Contents({"": self}, self.get_params(), self.provenance_), path)

    @property
    def _n_features_out(self) -> int:
        return self.pipeline_.encode(np.ones((1, self.n_features_in_, self.pipeline_.steps))).task.shape[1]

    def _raw(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            self._check_names(X, reset=False)
        return super()._raw(X)

    def _check_names(self, X: Any, reset: bool) -> None:
        try:
            validate_data(self, X, reset=reset, skip_check_array=True, ensure_2d=False)
        except ValueError as error:
            raise CirlError(str(error)) from None

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _settings(self) -> Settings:
        for name, value, least in (("baseline", self.baseline, 0), ("length", self.length, 1)):
            if value is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise CirlError(f"Model setting {name} = {value!r}: give a whole number of steps, or None.")
        return Settings.checked({name: getattr(self, name) for name in Settings.model_fields})

    def _labels(self, y: Any, count: int) -> np.ndarray:
        if y is None:
            raise CirlError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        labels = column_or_1d(y, warn=True)
        if len(labels) != count:
            raise CirlError(f"There are {count} recordings, but y has {len(labels)} labels.")
        if pd.isna(labels).any():
            raise CirlError(f"Recording {pd.isna(labels).argmax()} has no label (NaN). Label it or leave it out.")
        return labels

    def _fit_target(self, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target to learn, and the strata of inner splits."""
        raise NotImplementedError

    def _adapt(self, data: TrainingSet, labels: np.ndarray, rng: np.random.Generator) -> Outcome:
        """Called on the copy that `adapt` returns. `data` has no target yet."""
        raise NotImplementedError

    def _fit_default(self, data: TrainingSet, settings: Settings, rng: np.random.Generator) -> Learned:
        raise NotImplementedError

    def _head(self, readout: Readout, data: TrainingSet, learned: Learned | None) -> ClassHead | QuantityHead:
        """`learned` is None while a network is still in training."""
        raise NotImplementedError

    def _held_out_score(self, data: TrainingSet, learned: Learned) -> float:
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "pipeline_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


def _named(unnamed: tuple[Any, ...], confounder: Any, groups: Any) -> tuple[Any, Any]:
    if len(unnamed) > 2 or confounder is not None or (len(unnamed) == 2 and groups is not None):
        raise CirlError("After X and y, give the arguments of fit by name.")
    third = unnamed[0]
    if (
        len(unnamed) == 1
        and np.iterable(third)
        and all(isinstance(cell, Real) for cell in third)
        and not hasattr(third, "columns")
    ):
        raise CirlError("One number a recording could be a confounder or a weight. Say confounder= or sample_weight=.")
    return third, unnamed[1] if len(unnamed) == 2 else groups
