"""Whether a model's sensors and answers have moved since it was trained, over a data set or along a stream."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from cirl.model.data.inputs import as_traces, padded
from cirl.model.monitoring.levels import UsualLevels, sensor_levels
from cirl.model.profiles import members
from cirl.recordings import Recordings
from cirl.recordings.recordings import some
from cirl.workflow.answering import answer, matched

_LEAST_RECORDINGS = 10  # fewer make no period, and prove no drift
_MOST_PERIODS = 18
_CALENDAR_UNITS = ("min", "h", "D", "W", "M", "Q", "Y")
_MANY = 0.25  # of a period's recordings; a few in a hundred are refused at the best of times
_WATCHED = 30  # the latest answers, by which a stream is judged
_SIGNS = {
    "sensor-fault": "had a sensor fault",
    "unfamiliar": "were unfamiliar",
    "out-of-range": "had a confounder out of range",
    "beyond-calibration": "lay beyond the calibration",
}


@dataclass(frozen=True)
class Drift:
    """How a model fared, period by period.

    Attributes
    ----------
    periods : DataFrame
        A row a period, in order: the number of `recordings`, the share of each status, the median `novelty` and,
        with labels, the `error`: the share of wrong classes, or the (first) quantity's root mean squared error.
    levels : DataFrame
        Each sensor's median level in each period, in the sensor's own unit.
    usual : DataFrame
        Each sensor's `low`, `typical` and `high` level in training or, if the model does not say, the first period.
    moved : list of str
        The sensors whose level in the last period lies outside `usual`.
    findings : list of str
        What changed, and what to do about it.
    adapt_from : str or None
        The period in which the model first needed adapting, if it needs it in the last.
    recordings : DataFrame
        A row a recording: its `period`, its `novelty`, and the columns of `cirl.workflow.answer`.
    """

    periods: pd.DataFrame
    levels: pd.DataFrame
    usual: pd.DataFrame
    moved: list[str]
    findings: list[str]
    adapt_from: str | None
    recordings: pd.DataFrame

    @classmethod
    def of(cls, rows: pd.DataFrame, levels: pd.DataFrame, usual: pd.DataFrame, errors: Any = None) -> Self:
        """From each recording's `period`, `status`, `novelty` and levels. `errors` is from `_errors`."""
        by_period = rows.groupby("period", observed=True)
        shares = pd.crosstab(rows["period"], rows["status"], normalize="index")
        periods = pd.concat([by_period.size().rename("recordings"), shares, by_period["novelty"].median()], axis=1)
        if errors is not None:
            periods["error"] = errors["error"]
        medians, judged = (
            levels.groupby(rows["period"], observed=True).median(),
            periods["recordings"] >= _LEAST_RECORDINGS,
        )
        if not judged.any():
            return cls(
                periods, medians, usual, [], ["There are too few recordings to tell drift from chance."], None, rows
            )

        outside = (medians.lt(usual["low"]) | medians.gt(usual["high"]))[judged]
        moved, last = list(outside.columns[outside.iloc[-1]]), outside.index[-1]
        changes = (f"{name} (from {usual['typical'][name]:.4g} to {medians.loc[last, name]:.4g})" for name in moved)
        findings = [f"Sensors that have left their usual levels: {some(changes, 6)}."] * bool(moved)
        signs = shares.reindex(outside.index, columns=list(_SIGNS), fill_value=0)
        for status in signs.columns[signs.iloc[-1] >= _MANY]:
            before = f", against {signs[status].iloc[0]:.0%} in {signs.index[0]}" if len(signs) > 1 else ""
            findings.append(f"In {last}, {signs[status].iloc[-1]:.0%} {_SIGNS[status]}{before}.")
        due = outside.any(axis=1) | (signs.drop(columns="sensor-fault") >= _MANY).any(axis=1)
        if errors is not None and len(errors := errors.reindex(outside.index).dropna()) > 1:
            (first, start), (latest, end) = errors["error"].iloc[[0, -1]].items()
            findings.append(f"The error was {start:.3g} in {first}, and {end:.3g} in {latest}.")
            due |= errors["grown"].reindex(due.index, fill_value=False).astype(bool)
        advice, since = _advice(due, faulty=signs["sensor-fault"].iloc[-1] >= _MANY)
        return cls(periods, medians, usual, moved, [*findings, advice], since, rows)

    def as_dict(self) -> dict[str, Any]:
        """All but `recordings`, as plain values for JSON."""

        def plain(table: pd.DataFrame) -> Any:
            return table.astype(object).where(table.notna(), None).rename(index=str).to_dict("index")

        tables = {"periods": plain(self.periods), "levels": plain(self.levels), "usual": plain(self.usual)}
        return tables | {"moved": self.moved, "findings": self.findings, "adapt_from": self.adapt_from}


def measure_drift(model: Any, recordings: Recordings) -> Drift:
    """Follow a model's statuses, novelty, error and sensor levels through recordings, with or without labels.

    Parameters
    ----------
    model : CIRLClassifier, CIRLRegressor or ProfileModels
        A fitted model.
    recordings : Recordings
        New recordings. They are divided by the calendar if they are dated, else by group, else in their order.

    Returns
    -------
    Drift

    Examples
    --------
    >>> from cirl.simulation import simulate
    >>> from cirl.workflow import train
    >>> measure_drift(train(simulate("ketosis")), simulate("ketosis", chip=1, seed=1)).adapt_from is None
    False
    """
    rows, classes = answer(model, recordings), hasattr(model, "classes_")
    novelty, said = np.full(len(rows), np.nan), np.full(len(rows), np.nan, object)
    for _, member, at in _parts(model, recordings):
        values, confounder = matched(member, part := recordings.take(at)), [] if classes else [part.confounder]
        novelty[at], said[at] = (
            member.novelty(values),
            np.reshape(member.predict(values, *confounder), (len(at), -1))[:, 0],
        )
    rows = rows.rename(columns={name: f"{name} (2)" for name in ("period", "novelty")})
    rows.insert(1, "period", _periods(recordings))
    healthy = rows["status"] != "sensor-fault"
    rows.insert(2, "novelty", np.where(healthy, novelty, np.nan))
    levels, errors = pd.DataFrame(_levels(model, recordings), columns=_all_sensors(model)), None
    if "label" in recordings.about:
        truth, said = recordings.about["label"].reset_index(drop=True), pd.Series(said)
        losses = truth.astype(str) != said.astype(str) if classes else (truth.astype(float) - said.astype(float)) ** 2
        errors = _errors(
            losses.astype(float).where(truth.notna() & said.notna() & healthy), rows["period"], 1 if classes else 2
        )
    return Drift.of(rows, levels, _usual(model, levels[rows["period"] == rows["period"].min()]), errors)


class DriftAlarm:
    """Judges a stream's latest answers as `measure_drift` does a period, and speaks once of each new sign."""

    def __init__(self, model: Any) -> None:
        self._model, self._usual = model, pd.DataFrame()
        self._levels: list[np.ndarray] = []
        self._statuses: list[str] = []
        self._told: set[str] = set()

    def update(self, recordings: Recordings, statuses: pd.Series) -> str | None:
        """Take in answered recordings, and return a warning if they show something new."""
        self._levels.append(_levels(self._model, recordings))
        self._statuses += statuses.tolist()
        if len(self._statuses) < _WATCHED:
            return None
        levels, latest = pd.DataFrame(np.vstack(self._levels), columns=_all_sensors(self._model)), self._statuses
        self._levels, self._statuses = [], []
        self._usual = _usual(self._model, levels) if self._usual.empty else self._usual
        medians = levels.median()
        signs = set(medians.index[(medians < self._usual["low"]) | (medians > self._usual["high"])])
        signs |= {status for status in _SIGNS if latest.count(status) >= _MANY * len(latest)}
        news, self._told = signs - self._told, self._told | signs
        if not news:
            return None
        rows = pd.DataFrame({"period": f"the last {len(latest)} recordings", "status": latest, "novelty": np.nan})
        return f"Drift: {' '.join(Drift.of(rows, levels, self._usual).findings)}"


def _advice(due: pd.Series, faulty: bool) -> tuple[str, str | None]:
    """What to do, and the period in which it first became time to adapt."""
    if faulty:
        return "Mend the sensor first: adapting does not cure a fault.", None
    if not due.iloc[-1]:
        earlier = f", though there was in {some(due.index[due], 4)}" if due.any() else ""
        return f"There is no sign of drift in {due.index[-1]}{earlier}.", None
    since = f"Drift first showed in {due.idxmax()}. " if due.sum() > 1 else ""
    return f"{since}It is time to run `cirl adapt` on a few labelled recordings, made now.", str(due.idxmax())


def _errors(losses: pd.Series, periods: pd.Series, power: int) -> pd.DataFrame:
    """Each period's `error`, and whether it has `grown` by half since the first, and by more than chance."""
    by_period = losses.groupby(periods, observed=True).agg(["mean", "sem"]).dropna()
    mean, doubt = by_period["mean"], by_period["sem"]
    if not len(mean):
        return pd.DataFrame({"error": mean, "grown": mean > 0})
    grown = (mean > 1.5**power * mean.iloc[0]) & (mean - mean.iloc[0] > 2 * np.hypot(doubt, doubt.iloc[0]))
    return pd.DataFrame({"error": mean ** (1 / power), "grown": grown})


def _parts(model: Any, recordings: Recordings) -> list[tuple[int, Any, np.ndarray]]:
    """Each model within this one that has recordings here, with its position and those recordings' rows."""
    parts = []
    for position, member in enumerate(members(model)):
        profile, rows = member.reading_.get("learned", {}).get("profile"), np.arange(len(recordings))
        if profile and recordings.profiles is not None:
            rows = np.flatnonzero(recordings.profiles == profile)
        parts.append((position, member, rows))
    return [part for part in parts if len(part[2])]


def _sensor_names(model: Any, member: Any) -> list[str]:
    prefix = "" if member is model else f"{member.reading_['learned']['profile']} "
    return [prefix + name for name in member.channels_]


def _all_sensors(model: Any) -> list[str]:
    return [name for member in members(model) for name in _sensor_names(model, member)]


def _levels(model: Any, recordings: Recordings) -> np.ndarray:
    """A row a recording, and a column for each of `_all_sensors`."""
    levels = np.full((len(recordings), len(members(model)), len(model.channels_)), np.nan)
    for position, member, rows in _parts(model, recordings):
        values = matched(member, recordings)
        raw = padded(as_traces([values[row] for row in rows]), member.pipeline_.steps)
        levels[rows, position] = sensor_levels(member.pipeline_.as_first_unit(raw))
    return levels.reshape(len(levels), -1)


def _usual(model: Any, first_levels: pd.DataFrame) -> pd.DataFrame:
    """A row a sensor. A model of the first release keeps no levels, so the first ones that are met stand in."""
    tables = []
    for member in members(model):
        names = _sensor_names(model, member)
        usual = member.pipeline_.monitors.levels or UsualLevels.fit(first_levels[names].to_numpy())
        tables.append(pd.DataFrame(usual.values(), names, dtype=float))
    return pd.concat(tables)


def _periods(recordings: Recordings) -> pd.Categorical:
    """Each recording's period, with the periods in order."""
    about, most = recordings.about, min(_MOST_PERIODS, max(1, len(recordings) // _LEAST_RECORDINGS))
    if recordings.dated and about["start"].notna().all():
        times = pd.to_datetime(about["start"], unit="s")
        for unit in _CALENDAR_UNITS:
            if (periods := times.dt.to_period(unit)).nunique() <= most:
                return pd.Categorical(periods, ordered=True).rename_categories(str)
    if "group" in about and 1 < about["group"].nunique() <= most:
        names = about["group"].map(str)
        return pd.Categorical(names, names.unique(), ordered=True)
    parts = np.array_split(np.arange(1, len(about) + 1), most if recordings.y is None else 1)
    titles = [f"recordings {part[0]} to {part[-1]}" for part in parts]
    return pd.Categorical(np.repeat(titles, list(map(len, parts))), titles, ordered=True)
