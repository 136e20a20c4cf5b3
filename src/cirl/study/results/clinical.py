"""What a diagnostic study reports: sensitivity, specificity and predictive values, by recording and by subject."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from cirl.errors import CirlError
from cirl.study import metrics
from cirl.study.dataset import Dataset
from cirl.study.fits.running import Predictions
from cirl.study.intervals import jackknife, share_interval

_FALSE_POSITIVE_RATES = np.linspace(0, 1, 51)


class Screening(NamedTuple):
    """What the user asked of a study with two classes."""

    positive: int
    specificity: float
    prevalence: float | None

    @classmethod
    def of(cls, dataset: Dataset, specificity: float, positive: object, prevalence: float | None) -> "Screening":
        for option, share in (("specificity", specificity), ("prevalence", prevalence)):
            if share is not None and not 0 < share < 1:
                raise CirlError(f"--{option} cannot be {share}. Give a share between 0 and 1, such as 0.9.")
        names = [str(label) for label in dataset.classes]
        if prevalence and len(names) != 2:
            raise CirlError("--prevalence applies only to two classes. Merge the others with --rename.")
        if positive is None:
            return cls(int(len(names) != 2 or np.mean(dataset.y) <= 0.5), specificity, prevalence)
        if len(names) != 2 or str(positive) not in names:
            have = f"the classes are {' and '.join(names)}" if len(names) == 2 else "it applies only to two classes"
            raise CirlError(f"--positive cannot be {positive!r}: {have}.")
        return cls(names.index(str(positive)), specificity, prevalence)


class _Answers(NamedTuple):
    """A row a recording or a subject, in each repeat."""

    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    unit: np.ndarray
    trials: np.ndarray
    """How many independent cases each class has."""


def diagnostic_scores(dataset: Dataset, predictions: Predictions, screening: Screening) -> dict:
    """The keys `subjects`, `operating_point` and `diagnostic` of results.json, where they apply."""
    rows, predicted, classes = predictions.rows, predictions.predicted, len(dataset.classes)
    tested, found = np.unique(rows), {}
    trials = np.bincount(dataset.y[tested], dataset.effective_counts[tested], classes)
    by = {"recording": _Answers(dataset.y[rows], predicted, predictions.answers, dataset.units.unit[rows], trials)}
    if (table := subject_answers(dataset, predictions)) is not None and dataset.subjects:
        truth, first = table["truth"].to_numpy(), table.drop_duplicates("subject")
        counts, probabilities = np.bincount(first["truth"], minlength=classes), table[list(range(classes))].to_numpy()
        people = by["subject"] = _Answers(
            truth, table["predicted"].to_numpy(), probabilities, table["unit"].to_numpy(), counts
        )
        f1 = jackknife(lambda kept: metrics.macro_f1(truth[kept], people.predicted[kept]), people.unit)
        names = np.array(dataset.classes, object)
        found["subjects"] = {
            "name": dataset.subjects.name,
            "count": len(first),
            "macro_f1": f1.value,
            "interval": share_interval(f1, len(first)),
            "accuracy": np.mean(truth == people.predicted),
            "answers": table[["subject", "repeat", "recordings"]]
            .assign(label=names[truth], prediction=names[people.predicted])
            .assign(**{f"p_{name}": column for name, column in zip(names, probabilities.T, strict=True)})
            .to_dict("records"),
        }
    if classes == 2:
        each, positive = by["recording"], str(dataset.classes[screening.positive])
        roc = _roc_with_band(each, screening.positive, np.append(1 - _FALSE_POSITIVE_RATES, screening.specificity))
        point = {"specificity": screening.specificity, "sensitivity": roc[-1, 0], "interval": roc[-1, 1:]}
        prevalence = screening.prevalence or float(np.mean(by.get("subject", each).truth == screening.positive))
        found["operating_point"] = {"positive": positive, **point}
        found["diagnostic"] = {
            "positive": positive,
            "prevalence": prevalence,
            "prevalence_stated": screening.prevalence is not None,
            "thresholds": [result.threshold for result in predictions.results if result.threshold is not None],
            "by": {name: _measures(answers, screening.positive, prevalence) for name, answers in by.items()},
            "roc": {"false_positive_rate": _FALSE_POSITIVE_RATES, "sensitivity": roc[:-1, 0], "band": roc[:-1, 1:]},
        }
    return found


def subject_answers(dataset: Dataset, predictions: Predictions) -> pd.DataFrame | None:
    """One answer a subject: the commonest among its recordings, with a draw settled by the mean probability."""
    subjects, rows = dataset.subjects, predictions.rows
    if not subjects or subjects.purity(dataset.y) < 0.8 or subjects.codes.max() + 1 == len(dataset.y):
        return None
    repeat = np.concatenate([np.full(len(one.predicted), one.fit.split.repeat + 1) for one in predictions.results])
    keys = {"repeat": repeat, "subject": subjects.values.fillna("(none)").to_numpy()[rows], "truth": dataset.y[rows]}
    by = [pd.Series(values, name=name) for name, values in keys.items()]
    votes = pd.DataFrame(np.eye(len(dataset.classes))[predictions.predicted]).groupby(by).sum()
    table = pd.DataFrame(predictions.answers).groupby(by).mean()
    return table.assign(
        predicted=(votes + table / 2).to_numpy().argmax(1),
        recordings=votes.sum(axis=1).astype(int),
        unit=pd.Series(dataset.units.unit[rows]).groupby(by).first(),
    ).reset_index()


def _roc_with_band(answers: _Answers, positive: int, specificities: np.ndarray) -> np.ndarray:
    """The sensitivity at each specificity, with its 95% limits.

    A jackknife fails for a quantile, so it is run at fixed thresholds, and the doubt about the threshold is added.
    """
    sick, evidence = answers.truth == positive, answers.probabilities[:, positive]
    if sick.all() or not sick.any():
        return np.full((len(specificities), 3), np.nan)
    thresholds = np.quantile(evidence[~sick], specificities, method="inverted_cdf")
    above = evidence[:, None] > np.where(specificities > 0, thresholds, -np.inf)

    def rates(right: np.ndarray, among: np.ndarray, trials: float) -> np.ndarray:
        estimate = jackknife(lambda kept: metrics.nanmean(right[kept & among], 0), answers.unit)
        return np.column_stack([estimate.value, share_interval(estimate, trials)])

    caught, cleared = rates(above, sick, answers.trials[positive]), rates(~above, ~sick, answers.trials[1 - positive])
    moved = metrics.sensitivity_at(sick, evidence, cleared[:, [0, 2, 1]])
    spread = np.hypot(caught - caught[:, :1], moved - moved[:, :1])
    return np.clip(caught[:, :1] + np.array([0, -1, 1]) * spread, 0, 1)


def _measures(answers: _Answers, positive: int, prevalence: float) -> dict:
    """Of the answers that the model gave, so at the threshold that it chose in training."""

    def measured(kept: np.ndarray) -> np.ndarray:
        truth = answers.truth[kept]
        recall = metrics.ratio(np.bincount(truth, truth == answers.predicted[kept], 2), np.bincount(truth, minlength=2))
        return np.array(
            [recall[positive], recall[1 - positive], metrics.auc(truth, answers.probabilities[kept])[positive]]
        )

    estimate = jackknife(measured, answers.unit)
    intervals = share_interval(
        estimate, np.array([answers.trials[positive], answers.trials[1 - positive], answers.trials.sum()])
    )
    sensitivity, specificity, auc = np.column_stack([estimate.value, intervals])
    ppv = _predictive(sensitivity, specificity, prevalence)
    npv = _predictive(specificity, sensitivity, 1 - prevalence)
    values = {"sensitivity": sensitivity, "specificity": specificity, "ppv": ppv, "npv": npv, "auc": auc}
    return {name: row[0] for name, row in values.items()} | {
        "intervals": {name: row[1:] for name, row in values.items()}
    }


def _predictive(own: np.ndarray, other: np.ndarray, prevalence: float) -> np.ndarray:
    """A predictive value and its limits, from the recall of its `own` class and of the `other`, each with its limits.

    The limits of the likelihood ratio combine those of its two parts in squares, on the logarithmic scale.
    """
    hit, false = np.log(np.maximum(own, 1e-9)), np.log(np.maximum(1 - other, 1e-9))
    combined = hit[0] - false[0] + np.array([0, -1, 1]) * np.hypot(hit - hit[0], false - false[0])
    # A rate of zero has no logarithm, so there the two limits are taken together.
    never = own[0] == 0 or other[0] == 1
    found = expit(logit(prevalence) + (hit - false if never else combined))
    return np.full(3, np.nan) if own[0] == 0 and other[0] == 1 else found.round(6)
