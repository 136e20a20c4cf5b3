"""Cross-validation with its comparators and controls."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_regressor

from cirl.errors import CirlError, CirlWarning
from cirl.jobs import Progress, run_jobs
from cirl.recordings.recordings import Recordings
from cirl.study.checks import CHECKS, run_check
from cirl.study.checks.check import Evidence
from cirl.study.dataset import Dataset
from cirl.study.fits.plan import describe_plan, plan
from cirl.study.fits.running import FitContext, parameters_named, run_fit
from cirl.study.provenance import as_json, fingerprint, versions
from cirl.study.results import scores
from cirl.study.results.plot_data import plot_data
from cirl.study.results.predictions import prediction_table
from cirl.study.results.verdict import verdict
from cirl.study.splits import Scheme
from cirl.workflow import build


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` found. `cirl.write_report` saves it."""

    results: dict[str, Any]
    """The content of results.json."""
    predictions: pd.DataFrame
    """The content of predictions.csv: a row for each held-out recording in each repeat."""
    plot_data: dict[str, Any]
    """The numbers behind the report's pictures."""

    def __repr__(self) -> str:
        score, codes = self.results["score"], [finding["code"] for finding in self.results["findings"]]
        return f"Evaluation({score['metric']}={score[score['metric']]}, findings={codes})"


def evaluate(
    recordings: Recordings,
    estimator: BaseEstimator | None = None,
    *,
    split: Scheme = "folds",
    folds: int = 5,
    repeats: int = 1,
    specificity: float = 0.9,
    positive: object = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score a model on recordings that it has not seen, and check whether to believe the score.

    `estimator` is cloned for each fit and given `seed` as its random state; by default it is the default model.
    It needs `fit(X, y, confounder=, groups=)`, and `predict_proba` or, for a regressor, `predict`.
    With two classes, the sensitivity for `positive` (by default the rarer) is given at `specificity`.
    """
    if estimator is None:
        estimator = build(recordings)
    if not 0 < specificity < 1:
        raise CirlError(f"--specificity cannot be {specificity}. Give a share between 0 and 1, such as 0.9.")
    if not 0 <= seed < 2**31:
        raise CirlError(f"--seed cannot be {seed}. Give a whole number from 0 to {2**31 - 1}.")
    dataset = Dataset.of(recordings, regression=is_regressor(estimator), folds=max(folds, 2))
    detected = _positive_class(dataset, positive)

    estimators = {"model": estimator}
    if any((invariance := parameters_named(estimator, "invariant")).values()):
        estimators["plain"] = clone(estimator).set_params(**dict.fromkeys(invariance, False))
    fits = plan(dataset, list(estimators), split, folds, repeats, seed)
    with warnings.catch_warnings():
        # The controls are trained on spoilt data on purpose, and the checks say all that these warnings would.
        warnings.simplefilter("ignore", CirlWarning)
        fitted = run_jobs(run_fit, FitContext(dataset, estimators, seed), fits, jobs=jobs, progress=progress)
    evidence = Evidence(dataset, fits, fitted)
    checks = run_jobs(run_check, evidence, list(CHECKS), jobs=jobs, local=True)

    held_out = evidence.of("model")
    if dataset.regression:
        scored = scores.regression_scores(dataset, held_out)
    else:
        scored = scores.classification_scores(dataset, held_out, detected, specificity)
    results = {
        "verdict": verdict(checks),
        **scored,
        "findings": [check for check in checks if check["status"] == "raised"],
        "checks": checks,
        "comparisons": scores.comparisons(evidence),
        "groups": scores.group_scores(dataset, held_out),
        "split": describe_plan(dataset, fits, split, folds),
        "data": _describe_data(dataset, recordings),
        "settings": {
            "evaluation": {"split": split, "folds": folds, "repeats": repeats, "seed": seed},
            "model": {"estimator": type(estimator).__name__, **estimator.get_params(deep=False), "random_state": seed},
            "data": {key: value for key, value in recordings.reading.items() if key != "learned"},
        },
        "versions": versions(),
    }
    return Evaluation(as_json(results), prediction_table(evidence), plot_data(evidence))


def _positive_class(dataset: Dataset, name: object) -> int:
    names = [str(label) for label in dataset.classes]
    if name is None:
        return 0 if len(names) == 2 and np.mean(dataset.y) > 0.5 else 1
    if len(names) != 2 or str(name) not in names:
        have = f"the classes are {' and '.join(names)}" if len(names) == 2 else "it applies only to two classes"
        raise CirlError(f"--positive cannot be {name!r}: {have}.")
    return names.index(str(name))


def _describe_data(dataset: Dataset, given: Recordings) -> dict[str, Any]:
    notes = [problem.message for problem in given.problems]
    if unlabelled := len(given) - len(dataset.y):
        notes.append(f"{unlabelled} recordings have no label, and were left out.")
    return {
        "recordings": len(dataset.y),
        "channels": given.channels,
        "confounders": [confounder.name for confounder in dataset.confounders],
        "fingerprint": fingerprint(dataset.recordings),
        "notes": notes,
    }
