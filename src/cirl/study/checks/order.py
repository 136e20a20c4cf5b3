"""Whether the time of recording stands in for the odour, as it does for sensors that drift."""

from dataclasses import replace

import numpy as np
import pandas as pd

from cirl.recordings.recordings import some
from cirl.study.checks.association import adjusted_for, basis_of, shuffled_labels, tie, trend_of
from cirl.study.checks.check import ALPHA, INSEPARABLE, Evidence, NotNeeded, Result, check, decide, gravest, is_finding
from cirl.study.dataset import Dataset
from cirl.study.dataset.clocks import clocks
from cirl.study.dataset.factors import DAY, Factor, calendar_days, unused
from cirl.study.dataset.features import standardised
from cirl.study.probes import residuals
from cirl.study.units import members

_LARGE = 0.4
_ABRUPT = 0.5
_MIX = "Record each label several times, in a new random order each round, so that drift cannot pass for an odour."
_LIKE_DRIFT = (
    "Sensors that only drift could earn this score. A sample that ages, as in spoilage, looks just the same, unless "
    "samples of different ages are measured in mixed order."
)


@check("Were the labels recorded in order?", "The label is tied to time")
def label_tied_to_time(evidence: Evidence) -> Result:
    dataset, about = evidence.dataset, evidence.dataset.recordings.about
    results = []
    if "start" in about and about["start"].notna().all() and about["start"].nunique() > 2:
        start, log, days = about["start"].to_numpy(float), dataset.units.log, calendar_days(dataset.recordings)
        if dataset.recordings.dated or log.max() == 0:
            results.append(_over_the_study(evidence, start))
        logs = Factor("log", about["source"]) if 0 < log.max() < len(log) - 1 else None
        sessions = (one for one in (logs, days) if one and one.purity(dataset.y) < 0.5)
        if session := next(sessions, None):
            results.append(_within_sessions(evidence, start, session))
    for name, start in () if results else clocks(unused(dataset.recordings)):
        found, days = [_over_the_study(evidence, start)], Factor("day", pd.Series(start // DAY).astype(str))
        if days.codes.any() and days.purity(dataset.y) < 0.5:
            found.append(_within_sessions(evidence, start, days))
        results += [replace(one, message=f"{one.message} The order is that of {name}.") for one in found]
    if not results:
        raise NotNeeded(
            "The recordings have no dates, so their order is not known. Name their column of dates with --time, or "
            "add one to the manifest."
        )
    return gravest(results)


def _together(dataset: Dataset) -> np.ndarray:
    pure = dataset.subjects and dataset.subjects.purity(dataset.y) == 1
    return dataset.subjects.codes if dataset.subjects and pure else np.arange(len(dataset.y))


def _over_the_study(evidence: Evidence, start: np.ndarray) -> Result:
    dataset = evidence.dataset
    if once := _in_one_stretch(dataset, start):
        names = f"Each of {some(once, 5)}" if len(once) > 1 else once[0]
        message = f"{names} was recorded in a single stretch of time, so the odour and drift cannot be told apart."
        return Result("raised", message, evidence.design_fault, _MIX, {"single_stretch": once})
    strength, p = tie(dataset, trend_of(start), _together(dataset))
    measured, allows = _words(strength, "the time of recording"), evidence.design_fault
    if is_finding(strength, _LARGE, p) and strength < INSEPARABLE:
        adjusted = adjusted_for(evidence, [Factor("time", pd.Series(start))])
        measured, allows = f"{measured} {adjusted.words('time')}", "caution" if adjusted.holds else allows
    return decide(np.nan_to_num(strength), _LARGE, p, measured, _MIX, {"tie": strength}, allows)


def _in_one_stretch(dataset: Dataset, start: np.ndarray) -> list[str]:
    """The classes that no other interrupts, if there are more of them than a random order would give."""

    def unbroken(y: np.ndarray) -> np.ndarray:
        y = y[order]
        runs = np.bincount(y[np.diff(y, prepend=-1) != 0], minlength=len(dataset.classes))
        return (runs == 1) & (np.bincount(y, minlength=len(runs)) > 1)

    if dataset.regression or len(np.unique(start)) < len(start) / 2:  # shared dates leave the order open
        return []
    order = np.argsort(start, kind="stable")
    found = unbroken(dataset.y)
    by_chance = np.mean([unbroken(y).sum() >= found.sum() for y in shuffled_labels(dataset.y, _together(dataset))])
    return [str(dataset.classes[at]) for at in np.flatnonzero(found)] if by_chance <= ALPHA else []


def _within_sessions(evidence: Evidence, start: np.ndarray, session: Factor) -> Result:
    """The same order in each log or day lets a nose or a room that warms up pass for the odours."""
    dataset, by_session = evidence.dataset, pd.Series(start).groupby(session.codes)
    rank = by_session.rank()
    strength, p = tie(dataset, trend_of((rank - 0.5) / by_session.transform("size")), _together(dataset))
    measured, allows = _words(strength, f"the order within each {session.name}"), evidence.design_fault
    if is_finding(strength, _LARGE, p):
        excuse = _unlike_drift(evidence, start, session, rank)
        measured, allows = f"{measured} {excuse or _LIKE_DRIFT}", "caution" if excuse else allows
    return decide(np.nan_to_num(strength), _LARGE, p, measured, _MIX, {"tie": strength}, allows)


def _unlike_drift(evidence: Evidence, start: np.ndarray, session: Factor, rank: pd.Series) -> str | None:
    """Why a fixed order need not condemn the score, if there is a reason."""
    dataset = evidence.dataset
    if _changes_with_label(dataset, start, session) >= _ABRUPT:
        return "The sensors do change just when the label does, unlike drift."
    for clock in (rank, pd.Series(start % DAY)) if session.name == "day" else (rank,):
        bands = Factor("order", np.ceil(clock.rank(pct=True) * min(40, len(clock) // 5)).astype(str))
        adjusted = adjusted_for(evidence, [bands])
        if not (adjusted.holds and tie(dataset, basis_of(bands), _together(dataset)).strength < INSEPARABLE):
            return None
    return adjusted.words("order")


def _changes_with_label(dataset: Dataset, start: np.ndarray, session: Factor) -> float:
    """How much of the difference between labels arrives just as the label changes: 1 for an odour, 0 for drift."""
    features = standardised(dataset.features["sensors"])
    expected = dataset.label_basis @ np.linalg.lstsq(dataset.label_basis, features)[0]
    in_order = [rows[np.argsort(start[rows])] for rows in members(session.codes)]
    steps, jumps, waits = (
        np.vstack([np.diff(table[rows], axis=0) for rows in in_order]) for table in (features, expected, start[:, None])
    )
    if not dataset.regression and jumps.any(axis=1).all():  # one recording of each label shows no drift to compare
        return 1.0
    # Drift moves the sensors further in a longer wait, and a change of label often takes one.
    beyond_drift = residuals(jumps, np.column_stack([np.ones(len(waits)), standardised(waits)]))
    size = np.sum(beyond_drift**2)
    return float(np.vdot(steps, beyond_drift) / size) if size > 0.1 * np.sum(jumps**2) else 0.0


def _words(strength: float, what: str) -> str:
    return f"The tie between the label and {what} is {np.nan_to_num(strength):.2f}, where 0 is a well mixed order."
