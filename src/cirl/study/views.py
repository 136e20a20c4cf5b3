"""The numbers behind the report's pictures, so that the report itself computes none."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from cirl.study.checks.check import Evidence
from cirl.study.design import Design, natural_order
from cirl.study.features import as_trace, response, window_means
from cirl.study.fitting import Predictions
from cirl.study.metrics import mean_of_known, ratio
from cirl.study.probes import beyond_label
from cirl.study.scores import group_names
from cirl.study.units import members

_POINTS = 170


def views(evidence: Evidence) -> dict[str, Any]:
    """By picture. One that the data cannot give is left out. For a quantity, `labels` are ranges of it."""
    design, predictions = evidence.design, evidence.of("model")
    label = design.strata if design.regression else design.y
    ranges = [(design.y[rows].min(), design.y[rows].max()) for rows in members(label)]
    names = design.classes or [f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}" for low, high in ranges]
    found = {
        "labels": [str(name) for name in names],
        "traces": _traces(design, label),
        **_model(design, predictions, label),
    }
    if design.units.kind != "recording":
        groups = group_names(design)
        found["label_by_group"] = pd.crosstab(label, groups)[natural_order(groups)]
    if design.humidity:
        level = design.humidity.level
        found["humidity"] = design.humidity.name
        found["humidity_by_label"] = [level[rows][np.isfinite(level[rows])] for rows in members(label)]
        found["sensitivity"] = _sensitivity(design, level)
        found["score_by_humidity"] = {
            model: _by_humidity(design, evidence.of(model), level)
            for model in ("model", "plain")
            if evidence.has(model)
        }
    return found


def _traces(design: Design, label: np.ndarray) -> dict[str, Any]:
    """Each label's mean response, over the sensors, and its mean humidity."""
    recordings = design.recordings
    steps = int(np.median([x.shape[1] for x in recordings.X]))

    def coarse(values: np.ndarray) -> np.ndarray:
        padded = np.full((*values.shape[:-1], steps), np.nan)
        padded[..., : values.shape[-1]] = values[..., :steps]
        return window_means(padded, min(steps, _POINTS))

    def mean_trace(rows: np.ndarray) -> np.ndarray:
        return mean_of_known(np.array([coarse(response(recordings.X[row], recordings.baseline)) for row in rows]), 0)

    by_label = np.array([mean_trace(rows[:: -(-len(rows) // 200)]) for rows in members(label)])
    if not recordings.baseline:
        by_label -= mean_of_known(mean_of_known(by_label, 0), 1)[:, None]
    step = recordings.step_seconds or 1
    found = {
        "time": coarse(np.arange(steps) * float(step)),
        "length": steps * step,
        "unit": "seconds" if recordings.step_seconds else "steps",
        "ambient": (recordings.baseline or 0) * step,
        "response": mean_of_known(by_label, 1),
    }
    if design.humidity:
        table = recordings.confounders.rename(columns=str)
        traces = [as_trace(cell) for cell in table[design.humidity.name]]
        if max(map(len, traces)) > 1:
            humidity = np.array([coarse(trace) for trace in traces])
            found["humidity"] = np.array([mean_of_known(humidity[rows], 0) for rows in members(label)])
    return found


def _sensitivity(design: Design, level: np.ndarray) -> np.ndarray:
    """For each sensor, the share of its mean response's variance, given the label, that goes with humidity."""
    assert design.humidity
    driver = list(design.humidity.measures.values())[-1]  # the rise, where responses are rises too
    means = mean_of_known(design.features["sensors"].reshape(len(level), len(design.recordings.channels), -1), 2)
    shares = np.full(means.shape[1], np.nan)
    for sensor, values in enumerate(means.T):
        known = np.isfinite(values + driver[:, 0])
        if known.any():
            left, wet = beyond_label(np.column_stack([values, driver])[known], design.label_basis[known]).T
            shares[sensor] = ratio((left @ wet) ** 2, (left @ left) * (wet @ wet))
    return shares


def _by_humidity(design: Design, predictions: Predictions, level: np.ndarray) -> np.ndarray:
    """Rows of a band's mean humidity and its accuracy or mean error. A band may lack classes, so no F1."""
    truth, wet = design.y[predictions.rows], level[predictions.rows]
    merit = np.abs(truth - predictions.predicted) if design.regression else truth == predictions.predicted
    band = np.ceil(pd.Series(wet).rank(pct=True) * np.clip(len(design.y) // 25, 2, 6))
    return pd.DataFrame({"humidity": wet, "merit": merit}).groupby(band).mean().to_numpy(float)


def _model(design: Design, predictions: Predictions, label: np.ndarray) -> dict[str, Any]:
    found: dict[str, Any] = {}
    truth = design.y[predictions.rows]
    if predictions.probabilities is None:
        found["scatter"] = np.column_stack([truth, predictions.predicted])
    elif np.ptp(truth) > 0:
        found["roc"] = {at: roc_curve(truth == at, predictions.probabilities[:, at])[:2] for at in np.unique(truth)}

    if explained := [outcome for outcome in predictions.outcomes if outcome.importance]:
        found["importance"] = {
            part: mean_of_known(np.concatenate([outcome.importance[part] for outcome in explained]), 0)
            for part in ("sensors", "moments")
        }
        found["histories"] = [outcome.history for outcome in explained[:5] if outcome.history]
        # Each fold's model has a space of its own, so one fold is drawn.
        fold = max(explained, key=lambda outcome: len(outcome.predicted))
        codes = {"z_task": fold.task_code, "z_confounder": fold.confounder_code}
        if planes := {name: _plane(code) for name, code in codes.items() if code is not None and code.size}:
            found["codes"] = {
                "planes": planes,
                "fold": fold.task.split.fold + 1,
                "held_out": np.isin(fold.coded, fold.task.split.test),
                "label": label[fold.coded],
                "humidity": design.humidity.level[fold.coded] if design.humidity else None,
            }
    return found


def _plane(code: np.ndarray) -> np.ndarray:
    """The first two principal components; a code of one number is spread out by row."""
    vectors, sizes, _ = np.linalg.svd(np.nan_to_num(code - code.mean(0)), full_matrices=False)
    if len(sizes) < 2 or sizes[1] <= 1e-5 * sizes[0]:
        return np.column_stack([vectors[:, 0] * sizes[0], np.random.default_rng(0).uniform(size=len(code))])
    return vectors[:, :2] * sizes[:2]
