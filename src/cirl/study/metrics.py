"""Scores of predictions. Classes are numbered from 0, and a score that is undefined is NaN."""

import numpy as np
from sklearn.metrics import r2_score, roc_curve


def ratio(top: np.ndarray | float, bottom: np.ndarray | float, otherwise: float = np.nan) -> np.ndarray:
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, out=np.full(top.shape, otherwise, float), where=bottom != 0)


def nanmean(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """NumPy's, without its warning where nothing is known."""
    return ratio(np.nansum(values, axis), np.sum(~np.isnan(values), axis))


def per_class(truth: np.ndarray, predicted: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    """F1, precision and recall as scikit-learn defines them. A class that is neither true nor predicted is NaN.

    They are counted here because the intervals need them thousands of times, and scikit-learn's calls are slow.
    """
    hits, true, called = (np.bincount(y, minlength=classes) for y in (truth[truth == predicted], truth, predicted))
    scores = {"f1": ratio(2 * hits, true + called), "precision": ratio(hits, called, 0), "recall": ratio(hits, true, 0)}
    return {name: np.where(true + called > 0, values, np.nan) for name, values in scores.items()}


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 of the classes that are true or predicted, as `sklearn.metrics.f1_score(average="macro")`.

    >>> round(macro_f1(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 2])), 2)
    0.56
    """
    classes = max(truth.max(initial=0), predicted.max(initial=0)) + 1
    return float(nanmean(per_class(truth, predicted, classes)["f1"]))


def chance_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The macro F1 that the same answers would earn in random order."""
    classes = max(truth.max(initial=0), predicted.max(initial=0)) + 1
    true, called = np.bincount(truth, minlength=classes), np.bincount(predicted, minlength=classes)
    return float(nanmean(ratio(2 * true * called, (true + called) * len(truth))))


def auc(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The area under each class's ROC curve against the rest."""
    areas = np.full(probabilities.shape[1], np.nan)
    for at in np.unique(truth) if len(set(truth)) > 1 else ():
        areas[at] = np.trapezoid(*roc_curve(truth == at, probabilities[:, at], drop_intermediate=False)[1::-1])
    return areas


def sensitivity_at(positive: np.ndarray, evidence: np.ndarray, specificity: np.ndarray | float) -> np.ndarray:
    """The share of positives above the lowest threshold that clears this share of the negatives."""
    if positive.all() or not positive.any():
        return np.full(np.shape(specificity), np.nan)
    threshold = np.quantile(evidence[~positive], specificity, method="inverted_cdf")
    return np.where(np.greater(specificity, 0), np.less.outer(threshold, evidence[positive]).mean(-1), 1)


def calibration(truth: np.ndarray, probabilities: np.ndarray, bins: int = 10) -> dict:
    """How often the likeliest class is right, by its stated probability."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == truth
    at = np.minimum((confidence * bins).astype(int), bins - 1)
    count, stated, observed = (np.bincount(at, weights, bins) for weights in (None, confidence, right))
    used = count > 0
    return {
        "expected_error": np.abs(stated - observed).sum() / len(truth),
        "brier": np.mean(np.sum((probabilities - np.eye(probabilities.shape[1])[truth]) ** 2, axis=1)),
        "count": count[used],
        "stated": stated[used] / count[used],
        "observed": observed[used] / count[used],
    }


def r2(truth: np.ndarray, predicted: np.ndarray) -> float:
    return r2_score(truth, predicted) if len(truth) and np.ptp(truth) > 0 else np.nan
