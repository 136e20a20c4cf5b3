"""Scores with their intervals, from out-of-fold predictions."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from cirl.study import metrics
from cirl.study.checks.check import Evidence
from cirl.study.design import Design, natural_order
from cirl.study.fitting import Predictions
from cirl.study.intervals import Estimate, jackknife, positive_interval, share_interval
from cirl.study.paired import holm, paired_test
from cirl.study.units import members

_BY_CLASS = ("f1", "precision", "recall", "auc")


def headline(design: Design, predictions: Predictions) -> dict:
    """Macro F1 or R², and its 95% interval."""
    rows, predicted = predictions.rows, predictions.predicted
    if design.regression:
        unexplained = _estimate(design, rows, lambda kept: 1 - design.score(rows[kept], predicted[kept]))
        interval = 1 - positive_interval(unexplained)[::-1]
    else:
        estimate = _estimate(design, rows, lambda kept: design.score(rows[kept], predicted[kept]))
        interval = share_interval(estimate, design.trials[np.unique(rows)].sum())
    return {"value": design.score(rows, predicted), "interval": interval}


def regression_scores(design: Design, predictions: Predictions) -> dict:
    rows, predicted, truth = predictions.rows, predictions.predicted, design.y[predictions.rows]
    main = headline(design, predictions)
    errors = _estimate(
        design, rows, lambda kept: np.array([f(truth[kept], predicted[kept]) for f in (metrics.rmse, metrics.mae)])
    )
    intervals = dict(zip(("r2", "rmse", "mae"), [main["interval"], *positive_interval(errors)], strict=True))
    score = {"r2": main["value"], "rmse": errors.value[0], "mae": errors.value[1], "intervals": intervals}
    return {"score": {"metric": "r2", "chance": 0.0, **score}}


def classification_scores(design: Design, predictions: Predictions, positive: int, specificity: float) -> dict:
    rows, predicted, probabilities, _ = predictions
    assert probabilities is not None
    truth, classes = design.y[rows], len(design.classes)

    def table(kept: np.ndarray) -> np.ndarray:
        """A row a measure; a column a class, and a last one for their mean."""
        counted = metrics.per_class(truth[kept], predicted[kept], classes)
        values = np.array([*counted.values(), metrics.auc(truth[kept], probabilities[kept])])
        return np.column_stack([values, metrics.mean_of_known(values, 1)])

    tested = np.unique(rows)
    trials = np.bincount(design.y[tested], design.trials[tested], classes)
    estimate = _estimate(design, rows, table)
    intervals = share_interval(estimate, np.append(trials, trials.sum()))

    def column(at: int, prefix: str = "") -> dict:
        names = [prefix + name for name in _BY_CLASS]
        values = dict(zip(names, estimate.value[:, at], strict=True))
        return values | {"intervals": dict(zip(names, intervals[:, at], strict=True))}

    counts = np.bincount(design.y, minlength=classes)
    score = {"metric": "macro_f1", "chance": design.chance(rows, predicted), "accuracy": np.mean(truth == predicted)}
    found = {
        "score": score | column(classes, "macro_"),
        "classes": [
            {"name": str(name), "recordings": counts[at], **column(at)} for at, name in enumerate(design.classes)
        ],
        "confusion": metrics.confusion(truth, predicted, classes),
        "calibration": metrics.calibration(truth, probabilities),
    }
    if classes == 2:
        sick, evidence = truth == positive, probabilities[:, positive]
        caught = _estimate(design, rows, lambda kept: metrics.sensitivity_at(sick[kept], evidence[kept], specificity))
        found["operating_point"] = {
            "positive": str(design.classes[positive]),
            "specificity": specificity,
            "sensitivity": caught.value,
            "interval": share_interval(caught, trials[positive]),
        }
    return found


def group_scores(design: Design, predictions: Predictions) -> list[dict]:
    """For each group, else each log. A group may hold one class, so accuracy stands beside the score."""
    if design.units.kind == "recording":
        return []
    names = group_names(design)[predictions.rows]
    order = natural_order(names)
    found = []
    for name, part in zip(order, members(pd.Index(order).get_indexer(names)), strict=True):
        rows, predicted = predictions.rows[part], predictions.predicted[part]
        truth = design.y[rows]
        second = (
            {"rmse": metrics.rmse(truth, predicted)} if design.regression else {"accuracy": np.mean(truth == predicted)}
        )
        found.append(
            {"name": name, "recordings": len(np.unique(rows)), "score": design.part_score(rows, predicted), **second}
        )
    return found


def group_names(design: Design) -> np.ndarray:
    column = design.recordings.about["group" if design.units.kind == "group" else "source"]
    return np.array(["(none)" if pd.isna(name) else str(name) for name in column], object)


def comparisons(evidence: Evidence) -> list[dict]:
    """The model, then each comparator with its paired test against the model."""
    design = evidence.design
    names = {
        "model": "This model",
        "plain": "The same, without invariance",
        "linear": "Ridge regression" if design.regression else "Shrinkage LDA",
        "forest": "Random forest",
    }
    found: list[dict] = []
    for model in filter(evidence.has, names):
        predictions = evidence.of(model)
        folds = [design.part_score(one.task.split.test, one.predicted) for one in predictions.outcomes]
        found.append({"model": model, "name": names[model], **headline(design, predictions), "folds": folds})
        if model != "model":
            splits = [outcome.task.split for outcome in predictions.outcomes]
            found[-1] |= paired_test(found[0]["folds"], folds, splits)._asdict()
    for entry, adjusted in zip(found[1:], holm([entry["p_corrected"] for entry in found[1:]]), strict=True):
        entry["p_holm"] = adjusted
    return found


def _estimate(design: Design, rows: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray | float]) -> Estimate:
    return jackknife(statistic, design.units.unit[rows])
