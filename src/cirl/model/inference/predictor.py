"""What a fitted model holds, and its answers. This needs no scikit-learn, so that a saved model answers quickly."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.model.confounders.encoding import as_columns
from cirl.model.core.arrays import joined
from cirl.model.data.inputs import as_traces, padded
from cirl.model.inference.heads import QuantityHead
from cirl.model.inference.pipeline import InferencePipeline, Verdict
from cirl.model.intervals import checked_coverage
from cirl.model.monitoring.monitors import STATUSES, UNANSWERED
from cirl.model.monitoring.ranges import Ranges, range_reasons


class Predictor:
    """A fitted model. The estimators add fitting to it, and the model file stores each attribute named here."""

    pipeline_: InferencePipeline
    classes_: np.ndarray
    feature_names_in_: np.ndarray
    n_features_in_: int
    channels_: tuple[str, ...]
    step_seconds_: float | None
    reading_: dict[str, Any]
    provenance_: dict[str, Any]
    ranges_: Ranges
    lively_meters_: list[str]
    adaptation_: dict[str, Any]
    inseparable_: list[str]
    outliers_: list[int]
    held_out_score_: float | None
    threshold_: float | None
    view_weights_: dict[str, float]
    history_: dict[str, np.ndarray]

    def transform(self, X: Any) -> np.ndarray:
        """`z_task`, the code from which alone the model answers.

        Parameters
        ----------
        X : array-like of shape (recordings, channels, steps), or list of (channels, steps)
            Raw sensor values. NaN is missing.

        Returns
        -------
        ndarray of shape (recordings, code width)
        """
        return self._task(X)

    def confounder_code(self, X: Any) -> np.ndarray:
        """`z_confounder`, the code that holds the humidity and the largest other differences between recordings."""
        return self._run(X, lambda pipeline, raw: pipeline.encode(raw).confounder)

    def novelty(self, X: Any) -> np.ndarray:
        """How unlike training each recording is. Above 0 its status is `unfamiliar`."""
        return self._verdict(X).novelty

    def assess(self, X: Any, confounder: Any = None) -> pd.DataFrame:
        """Answer, and say when not to believe the answer.

        Parameters
        ----------
        X : array-like of shape (recordings, channels, steps), or list of (channels, steps)
            Raw sensor values. NaN is missing.
        confounder : array-like or DataFrame, optional
            The measured confounder, in any form that `fit` takes.

        Returns
        -------
        DataFrame
            A row a recording: `prediction`, `status` and, for classes, a probability `p_<class>` each. The status is
            `ok`, `unfamiliar`, `sensor-fault`, or `out-of-range` where `confounder` is far from training's. The middle
            two are not answered: a class is then `unknown` and a quantity NaN. If any status is not `ok`, a
            column `reason` says why. If any sensor is at fault, a last column, `faulty_channels`, names them.

            A quantity also has `lower` and `upper`, the ends of its interval, and `confounder_used`. Its status is
            `beyond-calibration` where the answer lies outside training's range. With several quantities, the columns
            are `prediction_<name>`, `lower_<name>` and `upper_<name>`.
        """
        verdict = self._verdict(X, confounder)
        codes = verdict.status
        status = np.array(STATUSES, object)[codes]
        reasons = range_reasons(self.ranges_, self.lively_meters_, confounder, len(codes), self.pipeline_.steps)
        status[(reasons != "") & (codes == 0)] = "out-of-range"
        head = self.pipeline_.head
        columns = head.columns(verdict, np.isin(status, UNANSWERED), getattr(self, "classes_", None))
        if isinstance(head, QuantityHead) and (beyond := status == "beyond-calibration").any():
            reasons[beyond] = head.beyond_reasons(verdict.answer[beyond])
        if (status != "ok").any():
            columns["reason"] = self._reasons(X, status, reasons)
        if verdict.faults.any():
            columns["faulty_channels"] = [", ".join(np.compress(row, self.channels_)) for row in verdict.faults]
        first = {"prediction": columns.pop("prediction")} if "prediction" in columns else {}
        return pd.DataFrame({**first, "status": status, **columns}, copy=False)

    @property
    def confounders_used_(self) -> tuple[str, ...]:
        """The measured confounders that a quantity's answers make use of."""
        return self.pipeline_.meter.names if self.pipeline_.meter else ()

    def with_coverage(self, coverage: float | None) -> Self:
        """A copy whose intervals hold this share of the true values. None changes nothing, and nothing is refitted."""
        if coverage is None:
            return self
        head, changed = self.pipeline_.head, copy(self)
        if not (isinstance(head, QuantityHead) and head.intervals):
            raise CirlError("This model has no intervals. They come with a quantity, trained by this release of cirl.")
        changed.pipeline_ = replace(self.pipeline_, head=replace(head, coverage=checked_coverage(coverage)))
        vars(changed)["coverage"] = coverage
        return changed

    def _reasons(self, X: Any, status: np.ndarray, reasons: np.ndarray) -> np.ndarray:
        """`reasons`, with those of the recordings that are not answered filled in."""
        raw, pipeline, names = self._raw(X), self.pipeline_.in_double, list(map(str, getattr(self, "classes_", ())))
        for kind in ("unfamiliar", "sensor-fault"):
            if (rows := status == kind).any():
                batches = (batch.astype(float) for batch in pipeline.batches(raw[rows]))
                reasons[rows] = [text for raw in batches for text in pipeline.reasons(raw, kind, self.channels_, names)]
        return reasons

    def _task(self, X: Any) -> np.ndarray:
        return self._run(X, lambda pipeline, raw: pipeline.encode(raw).task)

    def _answers(self, X: Any) -> tuple[np.ndarray, Any]:
        task = self._task(X)
        return self.pipeline_.in_double.head(task)

    def _verdict(self, X: Any, confounder: Any = None) -> Verdict:
        return self._run(X, InferencePipeline.verdict, confounder)

    def _run(self, X: Any, step: Callable[..., Any], confounder: Any = None) -> Any:
        """`step(pipeline, raw)` of each batch. A model with a meter adds the confounder's traces, if they are given."""
        raw, pipeline = self._raw(X), self.pipeline_.in_double
        inputs = [pipeline.batches(raw)]
        if pipeline.meter and confounder is not None:
            traces = pipeline.meter.traces(as_columns(confounder), len(raw), pipeline.steps)
            inputs.append(np.split(traces, np.cumsum([len(batch) for batch in inputs[0]])[:-1]))
        return joined([step(pipeline, *(each.astype(float) for each in batch)) for batch in zip(*inputs, strict=True)])

    def _raw(self, X: Any) -> np.ndarray:
        traces = as_traces(X)
        if len(traces[0]) != self.n_features_in_:
            raise CirlError(
                f"X has {len(traces[0])} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input: one a channel, in the order of training."
            )
        return padded(traces, self.pipeline_.steps)
