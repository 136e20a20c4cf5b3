"""Scores of predictions. Classes are numbered from 0, and a score that is undefined is NaN."""

import numpy as np
from scipy.stats import rankdata


def ratio(top: np.ndarray | float, bottom: np.ndarray | float, otherwise: float = np.nan) -> np.ndarray:
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, out=np.full(top.shape, otherwise, float), where=bottom != 0)


def mean_of_known(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """`nanmean`, without its warning where nothing is known."""
    return ratio(np.nansum(values, axis), np.sum(~np.isnan(values), axis))


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Counts, with a row a true class."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def per_class(truth: np.ndarray, predicted: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    """F1, precision and recall. A class with no recording here is NaN, and so stays out of the macro means."""
    hits = np.bincount(truth[truth == predicted], minlength=classes)
    true, called = np.bincount(truth, minlength=classes), np.bincount(predicted, minlength=classes)
    scores = {"f1": ratio(2 * hits, true + called), "precision": ratio(hits, called, 0), "recall": ratio(hits, true)}
    return {name: np.where(true > 0, values, np.nan) for name, values in scores.items()}


def macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    classes = max(truth.max(initial=0), predicted.max(initial=0)) + 1
    return float(mean_of_known(per_class(truth, predicted, classes)["f1"]))


def chance_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The macro F1 of the same answers given without a look at the recordings."""
    classes = max(truth.max(initial=0), predicted.max(initial=0)) + 1
    true, called = np.bincount(truth, minlength=classes), np.bincount(predicted, minlength=classes)
    return float(mean_of_known(ratio(2 * true * called, (true + called) * len(truth))[true > 0]))


def auc(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The area under each class's ROC curve against the rest."""
    member = truth[:, None] == np.arange(probabilities.shape[1])
    count = member.sum(0)
    rank_sum = (rankdata(probabilities, axis=0) * member).sum(0)
    return ratio(rank_sum - count * (count + 1) / 2, count * (len(truth) - count))


def sensitivity_at(positive: np.ndarray, evidence: np.ndarray, specificity: float) -> float:
    """The share of positives above the lowest threshold that clears this share of the negatives."""
    if positive.all() or not positive.any():
        return np.nan
    threshold = np.quantile(evidence[~positive], specificity, method="inverted_cdf")
    return float(np.mean(evidence[positive] > threshold))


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
    if len(truth) == 0 or np.ptp(truth) == 0:
        return np.nan
    return float(1 - np.mean((truth - predicted) ** 2) / truth.var())


def rmse(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(mean_of_known((truth - predicted) ** 2)))


def mae(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(mean_of_known(np.abs(truth - predicted)))
