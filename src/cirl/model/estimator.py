"""What the classifier and the regressor share."""

import os
from collections.abc import Callable
from copy import copy
from functools import cache
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d
from threadpoolctl import ThreadpoolController

from cirl.errors import CirlError
from cirl.model.adapting import adapt
from cirl.model.arrays import Weights
from cirl.model.examples import Examples
from cirl.model.fitting import Job, fit_default, fit_paper
from cirl.model.inputs import as_traces, common_steps, padded
from cirl.model.pipeline import InferencePipeline, Verdict
from cirl.model.ranges import fit_ranges, out_of_range, widened
from cirl.model.safety import STATUSES
from cirl.model.settings import Settings, View

_thread_pools = cache(ThreadpoolController)


class CIRLEstimator(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """The base of `CIRLClassifier`, which describes the parameters, and `CIRLRegressor`."""

    def __init__(
        self,
        preset: str = "default",
        *,
        baseline: int | None = None,
        length: int | None = None,
        invariant: bool = True,
        conditional: bool = True,
        adversary_weight: float | None = None,
        shrinkage: float = 1.0,
        sharpness: float = 1.5,
        views: tuple[View, ...] | None = None,
        refine_epochs: int = 0,
        reconstruction_weight: float = 1.0,
        task_weight: float = 1.5,
        balance_weights: bool = False,
        learning_rate: float | None = None,
        max_epochs: int = 300,
        patience: int | None = 40,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.preset = preset
        self.baseline = baseline
        self.length = length
        self.invariant = invariant
        self.conditional = conditional
        self.adversary_weight = adversary_weight
        self.shrinkage = shrinkage
        self.sharpness = sharpness
        self.views = views
        self.refine_epochs = refine_epochs
        self.reconstruction_weight = reconstruction_weight
        self.task_weight = task_weight
        self.balance_weights = balance_weights
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.patience = patience
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        confounder: Any = None,
        groups: Any = None,
        validation: Any = None,
        on_epoch: Callable[[Self, dict[str, float]], None] | None = None,
    ) -> Self:
        """Learn from raw recordings: (recordings, channels, steps), or a list of (channels, steps). NaN is missing.

        `confounder` is (n,) numbers or strings, (n, steps), (n, k, steps), or a DataFrame of numbers, categories
        and traces. `groups` names each recording's day, subject or device, and inner splits keep them whole.
        For the paper preset, `validation` masks the recordings that decide when to stop, and
        `on_epoch(model, losses)` is called after each epoch with the model as it then stands.
        """
        settings, traces = self._settings(), as_traces(X)
        labels = self._labels(y, len(traces))
        target, strata, given = self._fit_target(labels)
        steps = common_steps(traces, strata, self.length, self.baseline)
        rng = self._generator()
        examples = Examples.of(target, strata, confounder, groups, steps, rng)
        self.n_features_in_ = len(traces[0])
        self.channels_: tuple[str, ...] = tuple(f"channel {index}" for index in range(self.n_features_in_))
        self.reading_: dict[str, Any] = {}
        self.provenance_: dict[str, Any] = {}
        self.step_seconds_: float | None = None
        self.inseparable_ = examples.inseparable() if self.invariant else []
        self.ranges_ = fit_ranges(examples.columns, steps)

        def report(pipeline: InferencePipeline, losses: dict[str, float]) -> None:
            self.pipeline_ = pipeline
            if on_epoch:
                on_epoch(self, losses)

        job = Job(padded(traces, steps), self.baseline or 0, examples, settings, rng, on_epoch and report)
        # Small products lose by threading, and one thread gives one result on any number of cores.
        with _thread_pools().limit(limits=1, user_api="blas"):
            if settings.preset == "paper":
                fit = fit_paper(job, given, _mask(validation, len(traces)))
            else:
                fit = fit_default(job, given)
        self.pipeline_, self.history_, self.view_weights_ = fit.pipeline, fit.history, fit.view_weights
        return self

    def transform(self, X: Any) -> np.ndarray:
        """`z_task`, the code from which alone the model answers."""
        return np.concatenate([self.pipeline_.encode(raw).task for raw in self._batches(X)])

    def confounder_code(self, X: Any) -> np.ndarray:
        """`z_confounder`, the code that holds the humidity and whatever else rebuilding the recording takes."""
        return np.concatenate([self.pipeline_.encode(raw).rest for raw in self._batches(X)])

    def novelty(self, X: Any) -> np.ndarray:
        """How unlike training each recording is. Above 0 its status is `unfamiliar`."""
        return self._verdict(X).novelty

    def assess(self, X: Any, confounder: Any = None) -> pd.DataFrame:
        """A row a recording: `prediction`, `status` and, for classes, a probability `p_<class>` each.

        The status is `ok`, `unfamiliar`, `sensor-fault`, or `out-of-range` where the measured `confounder` is far
        from training's. The middle two are not answered: a class is then `unknown` and a quantity NaN. If any
        sensor is at fault, a last column, `faulty_channels`, names them.
        """
        answer, codes, faults, _ = self._verdict(X)
        status = np.array(STATUSES, object)[codes]
        status[out_of_range(self.ranges_, confounder, len(codes), self.pipeline_.steps) & (codes == 0)] = "out-of-range"
        prediction, details = self._describe(answer, refused=codes > 0)
        if faults.any():
            details["faulty_channels"] = [", ".join(np.compress(row, self.channels_)) for row in faults]
        return pd.DataFrame({"prediction": prediction, "status": status, **details}, copy=False)

    def adapt(self, X: Any, y: Any, confounder: Any = None) -> Self:
        """A copy of the model, updated to a new device or month from a few labelled recordings made there."""
        raw = self._raw(X)
        target, strata = self._known_target(self._labels(y, len(raw)))
        rng = self._generator()
        examples = Examples.of(target, strata, confounder, None, raw.shape[2], rng)
        adapted = copy(self)
        adapted.pipeline_ = adapt(self.pipeline_, Job(raw, self.pipeline_.baseline, examples, self._settings(), rng))
        adapted.ranges_ = widened(self.ranges_, fit_ranges(examples.columns, raw.shape[2]))
        return adapted

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `cirl.load` opens."""
        from cirl.model.file import save  # that module imports the estimators

        check_is_fitted(self)
        save(self, path)

    def _answers(self, X: Any) -> np.ndarray:
        task = self.transform(X)
        return self.pipeline_.answer(task)

    def _verdict(self, X: Any) -> Verdict:
        verdicts = [self.pipeline_.verdict(raw) for raw in self._batches(X)]
        return Verdict(*map(np.concatenate, zip(*verdicts, strict=True)))

    def _raw(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        traces = as_traces(X)
        if len(traces[0]) != self.n_features_in_:
            raise CirlError(
                f"X has {len(traces[0])} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input: one a channel, in the order of training."
            )
        return padded(traces, self.pipeline_.steps)

    def _batches(self, X: Any) -> Any:
        # Double precision, so that an answer does not depend on how the batch was cut.
        raw = self._raw(X)
        return (batch.astype(float) for batch in self.pipeline_.batches(raw))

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

    def _fit_target(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, Weights]:
        """The network's target, the strata of inner splits, and the weights that undo the target's scaling."""
        raise NotImplementedError

    def _known_target(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target and strata of further recordings, in the fitted model's terms."""
        raise NotImplementedError

    def _describe(self, answer: np.ndarray, refused: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """The `prediction` column of `assess`, and the columns that follow `status`."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "pipeline_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


def _mask(validation: Any, count: int) -> np.ndarray | None:
    if validation is None:
        return None
    mask = np.asarray(validation)
    if mask.dtype != bool or mask.shape != (count,) or mask.all():
        raise CirlError(f"validation must be {count} booleans, one a recording, and leave some to train on.")
    return mask
