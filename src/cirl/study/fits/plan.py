"""Every fit that an evaluation needs, listed before any is made."""

from contextlib import suppress
from typing import Any

import numpy as np

from cirl.errors import CirlError
from cirl.study.dataset import Dataset
from cirl.study.dataset.dataset import MIN_RECORDINGS
from cirl.study.dataset.factors import groupings
from cirl.study.fits.running import PlannedFit
from cirl.study.fits.shifts import shifted_splits
from cirl.study.splits import Scheme, Split, make_splits, random_splits

IMPORTANCE_SAMPLE = 60
_SHIFT_FOLDS = 3
_BASELINES = ("linear", "forest")


def default_scheme(dataset: Dataset, folds: int) -> Scheme:
    """A calibration is used after it is made, so a quantity in a dated log is tested forward in time."""
    if dataset.regression and dataset.recordings.dated and dataset.units.position.max() > 0:
        # Logs of devices that ran side by side leave next to nothing before the first test.
        with suppress(CirlError):
            first = make_splits(dataset.recordings, "forward", folds=folds, regression=True)[0]
            if len(first.train) >= max(MIN_RECORDINGS, len(dataset.y) / (4 * folds)):
                return "forward"
    return "folds"


def plan(dataset: Dataset, models: list[str], scheme: Scheme, folds: int, repeats: int, seed: int) -> list[PlannedFit]:
    """The slow fits come first, so that no core waits for another at the end."""
    recordings, regression = dataset.recordings, dataset.regression
    splits = make_splits(recordings, scheme, folds=folds, repeats=repeats, regression=regression, seed=seed)
    once = [split for split in splits if split.repeat == 0]
    explained = -(-IMPORTANCE_SAMPLE // len(once))
    fits = [
        PlannedFit(model, "held-out", split, explain=explained * (model == "model" and split.repeat == 0))
        for model in models
        for split in splits
    ]
    if len(dataset.y) >= MIN_RECORDINGS:
        random = random_splits(recordings, folds=min(max(len(once), 2), folds), regression=regression, seed=seed)
        if dataset.units.kind != "recording" or scheme == "forward":
            fits += [PlannedFit("model", "random-split", split) for split in random]
        for shift, parts in shifted_splits(dataset, _few_splits(dataset, once, seed)).items():
            fits += [PlannedFit(model, shift, part) for model in models for part in parts]
        fits += controls(dataset, once, random)
    return fits + [PlannedFit(model, "held-out", split) for model in _BASELINES for split in splits]


def running_order(fits: list[PlannedFit]) -> np.ndarray:
    """Forests run one at a time, so they are spread among the slow fits and no core waits for them at the end."""
    forests = np.array([fit.model == "forest" for fit in fits])
    place = np.arange(len(fits), dtype=float)
    place[forests] = np.linspace(0.5, sum(fit.model not in _BASELINES for fit in fits) - 1, forests.sum())
    return np.argsort(place)


def controls(dataset: Dataset, splits: list[Split], random: list[Split]) -> list[PlannedFit]:
    """The baselines' fits to the confounders alone, and to the ambient steps alone."""
    # A control would seem harmless if it were tested on classes, or categories, that it had never met.
    fair = random if _unseen(dataset, splits) > 0.1 * len(dataset.y) else splits
    recurring = random if any(map(dataset.nested_in_units, dataset.confounders)) else fair
    return [
        PlannedFit(model, reads, part, reads)
        for reads, parts in {"confounder": recurring, "ambient": fair}.items()
        for model in _BASELINES
        for part in parts
        if reads in dataset.features
    ]


def _unseen(dataset: Dataset, splits: list[Split]) -> int:
    """How many test recordings are of a class that their fold does not train on."""
    missing = (np.isin(dataset.y[test], dataset.y[train], invert=True).sum() for train, test, *_ in splits)
    return 0 if dataset.regression else int(sum(missing))


def _few_splits(dataset: Dataset, fallback: list[Split], seed: int) -> list[Split]:
    folds = 2 if dataset.units.crossing else _SHIFT_FOLDS
    try:
        return make_splits(dataset.recordings, folds=folds, regression=dataset.regression, seed=seed)
    except CirlError:
        return fallback


def describe_plan(dataset: Dataset, fits: list[PlannedFit], scheme: Scheme, folds: int) -> dict[str, Any]:
    """How the recordings were split, with whatever about that a reader would not expect."""
    splits = [fit.split for fit in fits if (fit.model, fit.purpose) == ("model", "held-out")]
    made, repeats, units = splits[-1].fold + 1, splits[-1].repeat + 1, dataset.units
    how = {
        "folds": f"{made}-fold cross-validation",
        "leave-one-group-out": f"leaving out each {units.kind} in turn",
        "forward": f"{made} periods, each tested by a model of those before it",
    }[scheme] + (f", {repeats} times over" if repeats > 1 else "")
    if (named := groupings(dataset.recordings)) and not units.cut.any():
        how += f", held out by {' and '.join(f'{one.name} ({one.codes.max() + 1})' for one in named)}"
    elif units.kind == "log":
        how += f", held out by log ({units.count})"

    notes = []
    if scheme != "leave-one-group-out" and made < folds:
        notes.append(f"The data allow only {made} of the {folds} folds asked for.")
    if units.crossing:
        notes.append("The groupings cross, so each fit leaves out all that share either with its test recordings.")
    if units.cut.any():
        notes.append(
            "There are too few logs to hold whole ones out, so logs were cut into blocks of time with a gap between. "
            "A new session may score lower."
        )
    elif units.kind == "recording" and scheme == "folds" and not named:
        notes.append(
            "With no groups, recordings from one session may both train and test, which can flatter the score."
        )
    if untested := len(dataset.y) - len(np.unique(np.concatenate([split.test for split in splits]))):
        notes.append(f"The earliest {untested} recordings only train, and have no prediction.")
    if unseen := _unseen(dataset, splits[:made]):
        notes.append(f"{unseen} recordings were tested by a model that had never seen their class, and count as wrong.")
    return {"description": how, "folds": made, "unit": units.kind, "units": units.count, "notes": notes}
