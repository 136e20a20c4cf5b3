"""The numbers behind the report's pictures, so that the report itself computes none."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve

from cirl.study.checks.check import Evidence
from cirl.study.dataset import Dataset, natural_order
from cirl.study.dataset.factors import sessions
from cirl.study.dataset.features import as_trace, response, window_means
from cirl.study.fits.running import Predictions
from cirl.study.metrics import nanmean, ratio
from cirl.study.probes import residuals
from cirl.study.results.calibration import residual_plots
from cirl.study.results.projections import projections
from cirl.study.results.scores import group_names
from cirl.study.units import members

_POINTS = 170


def plot_data(evidence: Evidence) -> dict[str, Any]:
    """By picture. One that the data cannot give is left out. For a quantity, `labels` are ranges of it."""
    dataset, predictions = evidence.dataset, evidence.of("model")
    label, names = dataset.label_names
    present, label = np.unique(label, return_inverse=True)  # an external test may lack some of the model's classes
    names = [names[at] for at in present]
    found = {
        "labels": names,
        "classes": [str(name) for name in dataset.classes],
        "label": label,
        "recordings": list(dataset.recordings.about["recording"]),
        **projections(dataset, max((one.fit.split for one in predictions.results), key=lambda split: len(split.train))),
        "traces": _traces(dataset, label),
        **_model(dataset, predictions, label),
    }
    if session := next(iter(sessions(dataset.recordings, dataset.subjects, dataset.covariates)), None):
        groups, found["group"] = session.values.fillna("(none)").to_numpy(), session.name
        found["label_by_group"] = pd.crosstab(label, groups)[natural_order(groups)]
    elif dataset.units.kind not in ("recording", "group"):
        groups, found["group"] = group_names(dataset), "log"
        found["label_by_group"] = pd.crosstab(label, groups)[natural_order(groups)]
    if dataset.regression:
        found["residuals"] = residual_plots(dataset, predictions)
    start = dataset.recordings.about.get("start")
    if start is not None and start.nunique() > 2 and (dataset.recordings.dated or dataset.units.log.max() == 0):
        found["hours"] = (start - start.min()).to_numpy(float) / 3600
    if dataset.humidity:
        level = dataset.humidity.level
        found["humidity"] = dataset.humidity.name
        found["humidity_by_label"] = [level[rows][np.isfinite(level[rows])] for rows in members(label)]
        found["sensitivity"] = _sensitivity(dataset, level)
        found["score_by_humidity"] = {
            model: _by_humidity(dataset, evidence.of(model), level)
            for model in ("model", "plain")
            if evidence.has(model)
        }
    return found


def _traces(dataset: Dataset, label: np.ndarray) -> dict[str, Any]:
    """Each label's mean response, over the sensors, and its mean humidity."""
    recordings = dataset.recordings
    steps = int(np.median([x.shape[1] for x in recordings.X]))

    def coarse(values: np.ndarray) -> np.ndarray:
        padded = np.full((*values.shape[:-1], steps), np.nan)
        padded[..., : values.shape[-1]] = values[..., :steps]
        return window_means(padded, min(steps, _POINTS))

    def mean_trace(rows: np.ndarray) -> np.ndarray:
        return nanmean(np.array([coarse(response(recordings.X[row], recordings.baseline)) for row in rows]), 0)

    by_label = np.array([mean_trace(rows[:: -(-len(rows) // 200)]) for rows in members(label)])
    if not recordings.baseline:
        by_label -= nanmean(nanmean(by_label, 0), 1)[:, None]
    step = recordings.step_seconds or 1
    found = {
        "time": coarse(np.arange(steps) * float(step)),
        "length": steps * step,
        "unit": "seconds" if recordings.step_seconds else "steps",
        "ambient": (recordings.baseline or 0) * step,
        "response": nanmean(by_label, 1),
    }
    if dataset.humidity:
        table = recordings.confounders.rename(columns=str)
        traces = [as_trace(cell) for cell in table[dataset.humidity.name]]
        if max(map(len, traces)) > 1:
            humidity = np.array([coarse(trace) for trace in traces])
            found["humidity"] = np.array([nanmean(humidity[rows], 0) for rows in members(label)])
    return found


def _sensitivity(dataset: Dataset, level: np.ndarray) -> np.ndarray:
    """For each sensor, the share of its mean response's variance, given the label, that goes with humidity."""
    assert dataset.humidity
    driver = list(dataset.humidity.measures.values())[-1]  # the rise, where responses are rises too
    means = nanmean(dataset.features["sensors"].reshape(len(level), len(dataset.recordings.channels), -1), 2)
    shares = np.full(means.shape[1], np.nan)
    for sensor, values in enumerate(means.T):
        known = np.isfinite(values + driver[:, 0])
        if known.any():
            left, wet = residuals(np.column_stack([values, driver])[known], dataset.label_basis[known]).T
            shares[sensor] = ratio((left @ wet) ** 2, (left @ left) * (wet @ wet))
    return shares


def _by_humidity(dataset: Dataset, predictions: Predictions, level: np.ndarray) -> np.ndarray:
    """Rows of a band's mean humidity and its accuracy or mean error. A band may lack classes, so no F1."""
    truth, wet = dataset.y[predictions.rows], level[predictions.rows]
    merit = np.abs(truth - predictions.predicted) if dataset.regression else truth == predictions.predicted
    band = np.ceil(pd.Series(wet).rank(pct=True) * np.clip(len(dataset.y) // 25, 2, 6))
    return pd.DataFrame({"humidity": wet, "merit": merit}).groupby(band).mean().to_numpy(float)


def _model(dataset: Dataset, predictions: Predictions, label: np.ndarray) -> dict[str, Any]:
    found: dict[str, Any] = {}
    truth = dataset.y[predictions.rows]
    if predictions.probabilities is None:
        found["scatter"] = np.column_stack([truth, predictions.predicted])
    elif np.ptp(truth) > 0:
        found["roc"] = [roc_curve(truth == at, predictions.probabilities[:, at])[:2] for at in np.unique(truth)]
        found["roc"] = dict(zip(np.unique(label[predictions.rows]), found["roc"], strict=True))

    if explained := [result for result in predictions.results if result.importance]:
        found["importance"] = {
            part: nanmean(np.concatenate([result.importance[part] for result in explained]), 0)
            for part in ("sensors", "moments")
        }
        found["histories"] = [result.history for result in explained[:5] if result.history]
        # Each fold's model has a space of its own, so one fold is drawn.
        fold = max(explained, key=lambda result: len(result.predicted))
        codes = {"z_task": fold.task_code, "z_confounder": fold.confounder_code}
        if planes := {name: _plane(code) for name, code in codes.items() if code is not None and code.size}:
            found["codes"] = {
                "planes": planes,
                "fold": fold.fit.split.fold + 1,
                "held_out": np.isin(fold.coded, fold.fit.split.test),
                "label": label[fold.coded],
                "humidity": dataset.humidity.level[fold.coded] if dataset.humidity else None,
            }
    return found


def _plane(code: np.ndarray) -> np.ndarray:
    """The first two principal components; a code of one number is spread out by row."""
    vectors, sizes, _ = np.linalg.svd(np.nan_to_num(code - code.mean(0)), full_matrices=False)
    if len(sizes) < 2 or sizes[1] <= 1e-5 * sizes[0]:
        return np.column_stack([vectors[:, 0] * sizes[0], np.random.default_rng(0).uniform(size=len(code))])
    return vectors[:, :2] * sizes[:2]
