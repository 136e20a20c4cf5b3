"""Cross-validation with its comparators and controls."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_regressor

from cirl.errors import CirlError, CirlWarning
from cirl.jobs import Progress, run_jobs
from cirl.recordings.recordings import Recordings
from cirl.study.checks import CHECKS, run_check
from cirl.study.checks.check import Evidence
from cirl.study.dataset.dataset import Dataset
from cirl.study.fits.adapter import adapted
from cirl.study.fits.baselines import small_classes_allowed
from cirl.study.fits.curves import curve_fits
from cirl.study.fits.plan import default_scheme, describe_plan, plan, running_order
from cirl.study.fits.running import FitContext, PlannedFit, parameters_named, run_fit
from cirl.study.provenance import as_json, fingerprint, versions
from cirl.study.results import calibration, clinical, scores, strata
from cirl.study.results.clinical import Screening
from cirl.study.results.curves import curves
from cirl.study.results.methods import methods
from cirl.study.results.plot_data import plot_data
from cirl.study.results.predictions import prediction_table
from cirl.study.results.profiles import profile_scores
from cirl.study.results.verdict import verdict, weighed
from cirl.study.splits import Scheme
from cirl.workflow import build

_TAKEN = ("model", "plain", "linear", "forest", "recording", "group", "label", "repeat", "fold", "prediction")


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `cirl.evaluate` or `cirl.score` found. `cirl.write_report` saves it.

    Attributes
    ----------
    results : dict
        The content of results.json.
    predictions : DataFrame
        The content of predictions.csv: a row for each held-out recording in each repeat.
    plot_data : dict
        The numbers behind the report's pictures.
    """

    results: dict[str, Any]
    predictions: pd.DataFrame
    plot_data: dict[str, Any]

    def __repr__(self) -> str:
        score, codes = self.results["score"], [finding["code"] for finding in self.results["findings"]]
        value = "None" if score[score["metric"]] is None else f"{score[score['metric']]:.3f}"
        return f"Evaluation({score['metric']}={value}, verdict={self.results['verdict']['level']!r}, findings={codes})"

    def _repr_html_(self) -> str:
        results, rows = self.results, self.results["comparisons"]
        scores = pd.DataFrame(
            [[row["value"], *row["interval"]] for row in rows] + [[results["score"]["chance"], None, None]],
            [row["name"] for row in rows] + ["Chance"],
            [results["score"]["metric"], "95% from", "to"],
            dtype=float,
        )
        said = {part: escape(words) for part, words in results["verdict"].items()}
        findings = "".join(f"<li><b>{one['code']}</b>: {escape(one['message'])}</li>" for one in results["findings"])
        return (
            "<p><b>{headline}</b> ({level}). {text}</p>".format(**said)
            + f"{scores.to_html(float_format='{:.2f}'.format, na_rep='')}<ul>{findings}</ul>"
        )


def evaluate(
    recordings: Recordings,
    estimator: BaseEstimator | None = None,
    *,
    compare: Mapping[str, BaseEstimator] | None = None,
    split: Scheme | None = None,
    folds: int = 5,
    repeats: int = 1,
    specificity: float = 0.9,
    positive: object = None,
    prevalence: float | None = None,
    thorough: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score a model on recordings that it has not seen, and check whether to believe the score.

    Parameters
    ----------
    recordings : Recordings
        Labelled recordings, as `cirl.read` gives them.
    estimator : classifier or regressor, optional
        By default cirl's own. Any of scikit-learn's or aeon's works, alone or in a pipeline. It is cloned for each fit.
    compare : mapping of name to estimator, optional
        Further estimators to run on the same folds, each with a paired test against the first.
    split : {"folds", "leave-one-group-out", "forward"}, optional
        By default forward in time for a quantity in a dated log, and otherwise folds.
        Groups, logs and duplicates always stay on one side.
    folds, repeats : int
        How many folds or periods of time, and how many times over.
    specificity, positive : float, label
        With two classes, the sensitivity for `positive` (by default the rarer) is given at `specificity`.
    prevalence : float, optional
        The share of positives for which PPV and NPV are given. By default that in the recordings.
    thorough : bool
        Draw the sensor and learning curves with the estimator itself, and not the linear baseline. It is slower.
    seed : int
        Decides the folds, and is each estimator's random state.
    jobs : int, optional
        How many fits run at once. By default one a core.
    progress : callable, optional
        Called as `progress(done, total)` after each fit.

    Returns
    -------
    Evaluation

    References
    ----------
    Spisak, "Statistical quantification of confounding bias in predictive modelling", arXiv:2111.00814.

    Examples
    --------
    >>> import cirl
    >>> from cirl.simulation import simulate
    >>> from sklearn.linear_model import RidgeClassifier
    >>> evaluation = cirl.evaluate(simulate("ketosis", n=24, strength=0), RidgeClassifier(), folds=2)
    >>> evaluation.results["verdict"]["level"]
    'unsound'
    """
    if estimator is None:
        estimator = build(recordings)
    if not 0 <= seed < 2**31:
        raise CirlError(f"--seed cannot be {seed}. Give a whole number from 0 to {2**31 - 1}.")
    model = adapted(estimator)
    dataset = Dataset.of(recordings, regression=is_regressor(model), folds=max(folds, 2))
    # scikit-learn's linear models have a `positive` too, which is True or False.
    detects = {key: name for key, name in parameters_named(model, "positive").items() if not isinstance(name, bool)}
    positive = next(iter(detects.values()), None) if positive is None else positive
    screening = Screening.of(dataset, specificity, positive, prevalence)
    if len(dataset.classes) == 2:  # or the rarer class, which a threshold detects, could change from fold to fold
        model = clone(model).set_params(**dict.fromkeys(detects, dataset.classes[screening.positive]))
    estimators, others = _with_and_without_invariance(model), _comparators(compare or {}, dataset)

    split = split or default_scheme(dataset, folds)
    fits = plan(dataset, list(estimators), split, folds, repeats, seed)
    main = [fit.split for fit in fits if (fit.model, fit.purpose) == ("model", "held-out")]
    fits += [PlannedFit(name, "held-out", part) for name in others for part in main]
    fits += curve_fits(dataset, "model" if thorough else "linear", main, seed)
    with small_classes_allowed(), warnings.catch_warnings():
        # The controls are trained on spoilt data on purpose, and the checks say all that these warnings would.
        warnings.simplefilter("ignore", CirlWarning)
        order, context = running_order(fits), FitContext(dataset, estimators | others, seed)
        fitted = run_jobs(run_fit, context, [fits[at] for at in order], jobs=jobs, progress=progress)
    evidence = Evidence(dataset, fits, [fitted[at] for at in np.argsort(order)])
    with small_classes_allowed():
        checks = run_jobs(run_check, evidence, list(CHECKS), jobs=jobs, local=True)
    settings = {
        "evaluation": {"split": split, "folds": folds, "repeats": repeats, "seed": seed},
        "model": {"estimator": type(estimator).__name__, **estimator.get_params(deep=False), "random_state": seed},
    }
    return summarise(evidence, checks, recordings, screening, describe_plan(dataset, fits, split, folds), settings)


def _with_and_without_invariance(model: BaseEstimator) -> dict[str, BaseEstimator]:
    invariance = parameters_named(model, "invariant")
    plain = {"plain": clone(model).set_params(**dict.fromkeys(invariance, False))} if any(invariance.values()) else {}
    return {"model": model} | plain


def _comparators(compare: Mapping[str, BaseEstimator], dataset: Dataset) -> dict[str, BaseEstimator]:
    if not isinstance(compare, Mapping):
        raise CirlError('Give each estimator a name, as in compare={"SVM": SVC()}.')
    others = {str(name): adapted(other) for name, other in compare.items()}
    for name, other in others.items():
        if name in _TAKEN:
            raise CirlError(f"compare cannot use the name {name!r}, which predictions.csv has already. Choose another.")
        if is_regressor(other) != dataset.regression:
            raise CirlError(f"compare[{name!r}] must be a {'regressor' if dataset.regression else 'classifier'} too.")
    return others


def summarise(
    evidence: Evidence, checks: list[dict], given: Recordings, screening: Screening, split: dict, settings: dict
) -> Evaluation:
    """The predictions and checks of a cross-validation or an external test, as an `Evaluation`."""
    dataset, held_out, checks = evidence.dataset, evidence.of("model"), weighed(checks)
    if dataset.regression:
        scored = scores.regression_scores(dataset, held_out) | calibration.calibration_scores(dataset, held_out)
    else:
        scored = scores.classification_scores(dataset, held_out)
        scored |= clinical.diagnostic_scores(dataset, held_out, screening)
    results = {
        "verdict": verdict(checks),
        **scored,
        "findings": [check for check in checks if check["status"] == "raised"],
        "checks": checks,
        "comparisons": scores.comparisons(evidence),
        "groups": scores.group_scores(dataset, held_out),
        **strata.covariate_tables(dataset, held_out),
        **curves(evidence),
        "profiles": profile_scores(dataset, held_out),
        "split": split,
        "data": _describe_data(dataset, given),
        "settings": settings | {"data": {key: value for key, value in given.reading.items() if key != "learned"}},
        "versions": versions(),
    }
    results = as_json(results)
    return Evaluation(results | {"methods": methods(results)}, prediction_table(evidence), plot_data(evidence))


def _describe_data(dataset: Dataset, given: Recordings) -> dict[str, Any]:
    notes = [problem.message for problem in given.problems]
    if unlabelled := len(given) - len(dataset.y):
        notes.append(f"{unlabelled} recordings have no label, and were left out.")
    return {
        "recordings": len(dataset.y),
        "channels": given.channels,
        "steps": int(np.median([x.shape[1] for x in given.X])),
        "step_seconds": given.step_seconds,
        "baseline": given.baseline,
        "confounders": [confounder.name for confounder in dataset.confounders],
        "fingerprint": fingerprint(dataset.recordings),
        "notes": notes,
    }
