"""A quantity's figures of merit, as an analytical laboratory would state them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cirl.study import metrics
from cirl.study.dataset import Dataset
from cirl.study.fits.running import Predictions
from cirl.study.intervals import jackknife, positive_interval, share_interval

_LEAST_BLANKS = 7
_LOW = 0.1
"""Without enough blanks, values up to this share of the largest stand in for them."""
_DETECTION, _QUANTIFICATION = 3.3, 10.0
_AGREEMENT = 1.96


def calibration_scores(dataset: Dataset, predictions: Predictions) -> dict[str, Any]:
    """An entry a quantity, from held-out answers."""
    unit = dataset.units.unit[predictions.rows]
    return {
        "quantities": [
            {"name": name, **_merits(table, unit), "coverage": _coverage(table, unit), "meter": _meter(table)}
            for name, table in quantity_tables(dataset, predictions)
        ]
    }


def quantity_tables(dataset: Dataset, predictions: Predictions) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each quantity's name, and its readings with their `truth`, in the order of `predictions.rows`."""
    recordings = dataset.recordings
    truths = np.asarray(recordings.y, float).reshape(len(recordings), -1)[predictions.rows]
    by_fit = [result.readings or [pd.DataFrame({"prediction": result.predicted})] for result in predictions.results]
    by_quantity = zip(*by_fit, strict=False)
    for name, truth, parts in zip(recordings.label_names or ["label"], truths.T, by_quantity, strict=False):
        yield str(name), pd.concat(parts, ignore_index=True).assign(truth=truth)


def reading_columns(dataset: Dataset, predictions: Predictions) -> pd.DataFrame:
    """For predictions.csv: the first quantity's interval and status, then the further quantities."""
    (_, first), *further = quantity_tables(dataset, predictions)
    columns = [first.filter(["lower", "upper", "status", "confounder_used"])]
    for name, table in further:
        own = table.filter(["truth", "prediction", "lower", "upper"]).rename(columns={"truth": "label"})
        columns.append(own.add_suffix(f"_{name}"))
    return pd.concat(columns, axis=1)


def _merits(table: pd.DataFrame, unit: np.ndarray) -> dict[str, Any]:
    truth, answer = table["truth"].to_numpy(), table["prediction"].to_numpy()
    error = answer - truth
    signed = jackknife(lambda kept: np.array([error[kept].mean(), *_line(truth[kept], answer[kept])]), unit)
    sizes = jackknife(lambda kept: np.array([np.abs(error[kept]).mean(), _root_mean_square(error[kept])]), unit)
    names = ("bias", "slope", "intercept", "mae", "rmse")
    values = dict(zip(names, [*signed.value, *sizes.value], strict=True))
    intervals = [*(signed.value[:, None] + np.outer(signed.margin, [-1, 1])), *positive_interval(sizes)]
    return {
        "range": [truth.min(), truth.max()],
        "r2": metrics.r2(truth, answer),
        **values,
        "intervals": dict(zip(names, intervals, strict=True)),
        "limits_of_agreement": error.mean() + _AGREEMENT * pd.Series(error).std() * np.array([-1, 1]),
        **detection_limits(truth, answer),
    }


def detection_limits(truth: np.ndarray, answer: np.ndarray) -> dict[str, Any]:
    """3.3 and 10 times the standard deviation of blanks, over the slope. Too few low values give NaN.

    >>> truth = np.repeat([0.0, 50.0], 8)
    >>> limits = detection_limits(truth, truth + np.tile([-1.0, 1.0], 8))
    >>> round(limits["limit_of_detection"], 2), limits["limits_from"]
    (3.53, {'kind': 'blanks', 'recordings': 8})
    """
    slope, noise, source = _line(truth, answer)[0], np.nan, None
    kind, low = ("blanks", truth == 0)
    if low.sum() < _LEAST_BLANKS:
        kind, low = "low values", np.abs(truth) <= _LOW * truth.max()
    # A quantity that runs well below zero, such as a temperature, has no blank.
    if low.sum() >= _LEAST_BLANKS and slope > 0 and np.ptp(answer[low]) > 0 and truth.min() >= -_LOW * truth.max():
        scatter = (answer - slope * truth)[low]
        noise = scatter.std(ddof=1)
        if (answer[low] == 0).any():  # answers cut off at zero scatter too little, but their upper half is whole
            noise = max(noise, np.sqrt(2) * _root_mean_square(np.maximum(scatter - np.median(scatter), 0)))
        noise /= slope
        source = {"kind": kind, "recordings": int(low.sum())}
    return {
        "limit_of_detection": float(_DETECTION * noise),
        "limit_of_quantification": float(_QUANTIFICATION * noise),
        "limits_from": source,
    }


def _line(truth: np.ndarray, answer: np.ndarray) -> tuple[float, float]:
    """The slope and intercept of the answers against the truth."""
    centred = truth - truth.mean()
    slope = float(centred @ answer / (centred @ centred)) if np.ptp(truth) else np.nan
    return slope, answer.mean() - slope * truth.mean()


def _root_mean_square(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))


def holds_truth(table: pd.DataFrame) -> np.ndarray:
    return table["truth"].between(table["lower"], table["upper"]).to_numpy()


def _coverage(table: pd.DataFrame, unit: np.ndarray) -> dict[str, Any] | None:
    """How often the interval of an `ok` answer holds the truth."""
    if "lower" not in table:
        return None
    ok = (table["status"] == "ok").to_numpy()
    held = np.where(ok, holds_truth(table), np.nan)
    observed = jackknife(lambda kept: metrics.nanmean(held[kept]), unit)
    return {
        "stated": table["coverage"].max(),
        "observed": observed.value,
        "interval": share_interval(observed, ok.sum()),
        "mean_width": (table["upper"] - table["lower"])[ok].mean(),
        "statuses": table["status"].value_counts(normalize=True).to_dict(),
    }


def _meter(table: pd.DataFrame) -> dict[str, float] | None:
    """What the measured confounder did for the answers, if any used it."""
    if "confounder_used" not in table or not table["confounder_used"].any():
        return None
    alone = table["sensors_alone"].fillna(table["prediction"]) - table["truth"]
    return {"share": table["confounder_used"].eq(True).mean(), "rmse_without": _root_mean_square(alone.to_numpy())}


def residual_plots(dataset: Dataset, predictions: Predictions) -> list[pd.DataFrame]:
    """For each quantity, a row an answer: `truth`, `prediction` and, where known, `time`, `humidity` and `outside`."""
    recordings, rows = dataset.recordings, predictions.rows
    known: dict[str, Any] = {}
    start = recordings.about.get("start")
    if start is not None and start.nunique() > 1:
        seconds = start.to_numpy(float)[rows]
        known["time"] = pd.to_datetime(seconds.round(3), unit="s") if recordings.dated else seconds
    if dataset.humidity:
        known["humidity"] = dataset.humidity.level[rows]
    plots = []
    for _, table in quantity_tables(dataset, predictions):
        missed = {"outside": ~holds_truth(table) & table["lower"].notna()} if "lower" in table else {}
        plots.append(table[["truth", "prediction"]].assign(**known, **missed))
    return plots
