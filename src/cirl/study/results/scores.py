"""Scores with their intervals, from out-of-fold predictions."""

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix
from sklearn.metrics import mean_absolute_error as mae
from sklearn.metrics import root_mean_squared_error as rmse

from cirl.study import metrics
from cirl.study.checks.check import Evidence
from cirl.study.dataset import Dataset, natural_order
from cirl.study.fits.running import Predictions
from cirl.study.intervals import jackknife, positive_interval, share_interval
from cirl.study.paired import holm, paired_test
from cirl.study.units import members

_BY_CLASS = ("f1", "precision", "recall", "auc")


def main_score(dataset: Dataset, predictions: Predictions) -> dict:
    """Macro F1 or R², and its 95% interval."""
    rows, predicted, unit = predictions.rows, predictions.predicted, dataset.units.unit[predictions.rows]
    if dataset.regression:
        unexplained = jackknife(lambda kept: 1 - dataset.score(rows[kept], predicted[kept]), unit)
        interval = 1 - positive_interval(unexplained)[::-1]
    else:
        estimate = jackknife(lambda kept: dataset.score(rows[kept], predicted[kept]), unit)
        interval = share_interval(estimate, dataset.effective_counts[np.unique(rows)].sum())
    return {"value": dataset.score(rows, predicted), "interval": interval}


def regression_scores(dataset: Dataset, predictions: Predictions) -> dict:
    rows, predicted, truth = predictions.rows, predictions.predicted, dataset.y[predictions.rows]
    main, unit = main_score(dataset, predictions), dataset.units.unit[rows]
    errors = jackknife(lambda kept: np.array([f(truth[kept], predicted[kept]) for f in (rmse, mae)]), unit)
    intervals = dict(zip(("r2", "rmse", "mae"), [main["interval"], *positive_interval(errors)], strict=True))
    score = {"r2": main["value"], "rmse": errors.value[0], "mae": errors.value[1], "intervals": intervals}
    return {"score": {"metric": "r2", "chance": 0.0, **score}}


def classification_scores(dataset: Dataset, predictions: Predictions) -> dict:
    rows, predicted, probabilities, _ = predictions
    assert probabilities is not None
    truth, classes, unit = dataset.y[rows], len(dataset.classes), dataset.units.unit[rows]

    def table(kept: np.ndarray) -> np.ndarray:
        """A row a measure; a column a class, and a last one for their mean."""
        counted = metrics.per_class(truth[kept], predicted[kept], classes)
        values = np.array([*counted.values(), metrics.auc(truth[kept], probabilities[kept])])
        return np.column_stack([values, metrics.nanmean(values, 1)])

    tested = np.unique(rows)
    trials = np.bincount(dataset.y[tested], dataset.effective_counts[tested], classes)
    estimate = jackknife(table, unit)
    intervals = share_interval(estimate, np.append(trials, trials.sum()))

    def column(at: int, prefix: str = "") -> dict:
        names = [prefix + name for name in _BY_CLASS]
        values = dict(zip(names, estimate.value[:, at], strict=True))
        return values | {"intervals": dict(zip(names, intervals[:, at], strict=True))}

    counts = np.bincount(dataset.y, minlength=classes)
    score = {"metric": "macro_f1", "chance": dataset.chance(rows, predicted), "accuracy": np.mean(truth == predicted)}
    return {
        "score": score | column(classes, "macro_"),
        "classes": [
            {"name": str(name), "recordings": counts[at], **column(at)} for at, name in enumerate(dataset.classes)
        ],
        "confusion": confusion_matrix(truth, predicted, labels=range(classes)),
        "calibration": metrics.calibration(truth, probabilities),
    }


def group_scores(dataset: Dataset, predictions: Predictions) -> list[dict]:
    """For each group, else each log. A group may hold one class, so accuracy stands beside the score."""
    if dataset.units.kind == "recording":
        return []
    names = group_names(dataset)[predictions.rows]
    order = natural_order(names)
    found = []
    for name, part in zip(order, members(pd.Index(order).get_indexer(names)), strict=True):
        rows, predicted = predictions.rows[part], predictions.predicted[part]
        truth = dataset.y[rows]
        second = {"rmse": rmse(truth, predicted)} if dataset.regression else {"accuracy": np.mean(truth == predicted)}
        found.append(
            {"name": name, "recordings": len(np.unique(rows)), "score": dataset.fold_score(rows, predicted), **second}
        )
    return found


def group_names(dataset: Dataset) -> np.ndarray:
    column = dataset.recordings.about["group" if dataset.units.kind == "group" else "source"]
    return np.array(["(none)" if pd.isna(name) else str(name) for name in column], object)


def model_name(dataset: Dataset, model: str) -> str:
    linear = "Ridge regression" if dataset.regression else "Shrinkage LDA"
    names = {
        "model": "This model",
        "plain": "The same, without invariance",
        "linear": linear,
        "forest": "Random forest",
    }
    return names.get(model, model)


def comparisons(evidence: Evidence) -> list[dict]:
    """The model, then each comparator with its paired test against the model."""
    dataset = evidence.dataset
    found: list[dict] = []
    for model in dict.fromkeys(fit.model for fit in evidence.fits if fit.purpose == "held-out"):
        predictions = evidence.of(model)
        folds = [dataset.fold_score(one.fit.split.test, one.predicted) for one in predictions.results]
        found.append(
            {"model": model, "name": model_name(dataset, model), **main_score(dataset, predictions), "folds": folds}
        )
        if model != "model":
            splits = [result.fit.split for result in predictions.results]
            found[-1] |= paired_test(found[0]["folds"], folds, splits)._asdict()
    for entry, adjusted in zip(found[1:], holm([entry["p_corrected"] for entry in found[1:]]), strict=True):
        entry["p_holm"] = adjusted
    return found
