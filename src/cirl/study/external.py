"""A fitted model's test on new labelled recordings."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from cirl.errors import CirlError
from cirl.model.profiles import members
from cirl.recordings.recordings import Recordings, some
from cirl.study.checks import CHECKS, run_check
from cirl.study.checks.check import Evidence
from cirl.study.checks.overlap import seen_in_training
from cirl.study.dataset.dataset import MIN_RECORDINGS, Dataset
from cirl.study.evaluation import Evaluation, summarise
from cirl.study.fits.plan import IMPORTANCE_SAMPLE, controls
from cirl.study.fits.profiles import for_each_profile
from cirl.study.fits.running import FitContext, FitResult, PlannedFit, run_fit, tested
from cirl.study.results.clinical import Screening
from cirl.study.splits import Split, make_splits, random_splits
from cirl.workflow import answer, matched, measure_drift, provenance

_NEED_REFITTING = ("random-split-inflates", "fails-under-shift")


def score(
    model: Any,
    recordings: Recordings,
    *,
    specificity: float = 0.9,
    positive: object = None,
    prevalence: float | None = None,
) -> Evaluation:
    """Score a fitted model on new labelled recordings, and check that they are new.

    Parameters
    ----------
    model : CIRLClassifier or CIRLRegressor
        It is used as it is, with its own threshold.
    recordings : Recordings
        Read as the model's were, as `cirl.workflow.read_for(model, paths, labelled=True)` does.
    specificity, positive, prevalence
        As for `cirl.evaluate`.

    Returns
    -------
    Evaluation
        Its predictions have the columns `status` and `seen_in_training` too.

    Examples
    --------
    >>> import cirl
    >>> from cirl.simulation import simulate
    >>> recordings = simulate("ketosis", n=24)
    >>> from cirl.workflow import train
    >>> model = train(recordings)
    >>> cirl.score(model, recordings).results["verdict"]["headline"]
    'This is not a test on new data'
    """
    ordered = replace(recordings, X=matched(model, recordings), channels=tuple(model.channels_))
    ordered = ordered.take(np.array([np.isfinite(x).any() for x in ordered.X]))
    known = None if is_regressor(members(model)[0]) else list(model.classes_)
    dataset = Dataset.of(ordered, regression=known is None, known=known)
    rows, notes = np.arange(len(dataset.y)), []
    if empty := len(recordings) - len(ordered):
        notes.append(f"{empty} recordings hold no value, and were left out.")
    strangers = set(dataset.classes) - set(map(str, known or ()))
    if strangers and strangers >= {dataset.classes[at] for at in dataset.y}:
        raise CirlError(
            f"The recordings have the labels {some(sorted(strangers), 5)}, but the model knows {some(known or (), 5)}. "
            "Find the labels with --label, --path or --manifest, or mend them with --rename."
        )
    if strangers:
        notes.append(f"The model does not know {some(sorted(strangers), 5)}, so those recordings count as wrong.")
    remembered = getattr(model, "provenance_", {})
    if positive is None and len(dataset.classes) == 2:  # the class that the model's threshold detects
        positive = remembered.get("rarer") if getattr(model, "positive", None) is None else model.positive
    screening = Screening.of(dataset, specificity, positive, prevalence)

    test = PlannedFit("model", "held-out", Split(rows[:0], rows), explain=IMPORTANCE_SAMPLE)
    fits = _controls(dataset)
    fitted = [run_fit(FitContext(dataset, {}, 0), fit) for fit in fits]
    evidence = Evidence(dataset, [test, *fits], [_tested(model, dataset, test), *fitted], external=True)
    overlap = provenance.seen_in_training(remembered, dataset.recordings) if remembered else None
    checks = [{"code": "seen-in-training", **seen_in_training(evidence, overlap)}]
    checks += [run_check(evidence, code) for code in CHECKS if code not in _NEED_REFITTING]

    status = answer(model, dataset.recordings)["status"]
    drift = measure_drift(model, recordings)
    if flagged := [f"{count} {name}" for name, count in status.value_counts().items() if name != "ok"]:
        notes.append(f"Every recording is scored, though `cirl predict` would call {' and '.join(flagged)}.")
    units = {"unit": dataset.units.kind, "units": dataset.units.count}
    split = {"description": "a saved model, with no further training", "folds": 1, **units, "notes": notes}
    settings = {
        "evaluation": {"split": "external"},
        "model": {"estimator": type(model).__name__, **members(model)[0].get_params(deep=False)},
    }
    evaluation = summarise(evidence, checks, ordered, screening, split, settings)
    evaluation.results["drift"] = drift.as_dict()
    evaluation.predictions["status"] = status.to_numpy()
    evaluation.predictions["seen_in_training"] = overlap[0] if overlap else None
    return evaluation


def _tested(model: Any, dataset: Dataset, test: PlannedFit) -> FitResult | CirlError:
    """Each heater scan goes to the model of its profile."""
    models = {getattr(each, "reading_", {}).get("learned", {}).get("profile"): each for each in members(model)}
    if None in models or dataset.recordings.profiles is None:
        return tested(model, dataset, test)
    if others := sorted(set(dataset.recordings.profiles) - set(models)):
        raise CirlError(f"The model has no heater profile {some(others)}. Add --drop heater={','.join(others)}.")
    return for_each_profile(lambda name, part: tested(models[name], dataset, part), dataset, test)


def _controls(dataset: Dataset) -> list[PlannedFit]:
    """The controls learn from the new recordings, since they ask what gives the label away in these."""
    if (
        len(dataset.y) >= MIN_RECORDINGS
        and np.ptp(dataset.y) > 0
        and np.median(np.bincount(dataset.strata)[dataset.strata]) > 1
    ):
        with suppress(CirlError):  # recordings that cannot be split leave the controls unrun
            recordings, regression = dataset.recordings, dataset.regression
            splits = make_splits(recordings, regression=regression)
            return controls(dataset, splits, random_splits(recordings, regression=regression))
    return []
