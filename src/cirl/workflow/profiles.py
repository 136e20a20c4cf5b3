"""Heater scans and their models: each profile apart, and the board's sensors together."""

import warnings
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cirl.errors import CirlError, CirlWarning
from cirl.model.profiles import ProfileModels, members
from cirl.recordings import Recordings
from cirl.recordings.recordings import some

_ANSWERED = ("ok", "out-of-range", "beyond-calibration")
_MOST_SCANS_A_SENSOR = 4


def by_profile(recordings: Recordings) -> dict[str, Recordings]:
    """The scans of each heater profile, with a reading that names it. Empty where the recordings are not scans."""
    profiles, reading = recordings.profiles, recordings.reading
    return {
        name: replace(
            recordings.take(profiles == name), reading=reading | {"learned": reading["learned"] | {"profile": name}}
        )
        for name in ([] if profiles is None else sorted(set(profiles)))
    }


def train_each(parts: dict[str, Recordings], train: Callable[[Recordings], Any]) -> dict[str, Any]:
    """A model for each profile. One that met a single label is left out, unless all did."""
    varied = {name: part for name, part in parts.items() if part.about["label"].nunique() > 1}
    if not varied and len(parts) > 1:
        raise CirlError(
            f"The heater profiles {some(parts)} each have one label, so any model would only tell the profiles apart. "
            "Record every odour with the same profiles."
        )
    if varied and (left_out := [name for name in parts if name not in varied]):
        warnings.warn(
            f"The scans of {some(left_out)} have only one label, and get no model.", CirlWarning, stacklevel=3
        )
    return {name: train(part) for name, part in (varied or parts).items()}


def adapt_each(model: Any, recordings: Recordings, adapt: Callable[[Any, Recordings], Any]) -> Any:
    """Each profile's model adapted to that profile's scans, where there are any."""
    models, parts = _models_for(model, recordings), by_profile(recordings)
    adapted = {name: adapt(each, parts[name]) if name in parts else each for name, each in models.items()}
    return ProfileModels(adapted, model.provenance_) if len(adapted) > 1 else next(iter(adapted.values()))


def assess_each(model: Any, recordings: Recordings, assess: Callable[[Any, Recordings], pd.DataFrame]) -> pd.DataFrame:
    """Each scan's row from its profile's model. A scan of any other profile is `unfamiliar`."""
    models, parts = _models_for(model, recordings), by_profile(recordings)
    tables = [
        assess(models[name], part).set_axis(np.flatnonzero(recordings.profiles == name))
        for name, part in parts.items()
        if name in models
    ]
    table = pd.concat(tables).reindex(range(len(recordings)))
    known = table["status"].notna()
    if not known.all():
        text = f"The model has no {some(name for name in parts if name not in models)}, so those scans get no answer."
        table["reason"] = table.get("reason", pd.Series("", table.index)).where(known, "its heater profile is new")
        warnings.warn(text, CirlWarning, stacklevel=3)
    classes = [f"p_{name}" for name in getattr(model, "classes_", ())]
    for name in classes:  # a profile's model gives no chance to a class that it never met
        table[name] = table.get(name, pd.Series(np.nan, table.index)).mask(lambda each: known & each.isna(), 0.0)
    table = table.fillna(
        {"status": "unfamiliar", "reason": "", "faulty_channels": ""} | ({"prediction": "unknown"} if classes else {})
    )
    leading = [name for name in ("prediction", "status", *classes) if name in table]
    return table[[*leading, *table.columns.drop(leading)]]


def _models_for(model: Any, recordings: Recordings) -> dict[str, Any]:
    models = {each.reading_["learned"].get("profile"): each for each in members(model)}
    if models.keys().isdisjoint(met := list(by_profile(recordings))):
        raise CirlError(
            f"{recordings.about['source'].iloc[0]}: holds scans of the heater profile {some(met)}, and the model was "
            f"trained on {some(models)}. Record with that profile, or train on this one."
        )
    return models


def rounds(about: pd.DataFrame, sensors: Collection[str]) -> np.ndarray:
    """Each scan's round. A round ends once each of the `sensors` has scanned, and at a new log or label.

    So that a silent sensor holds nothing up, it also ends once any other has scanned several times.
    """
    numbers, number, counts, before = [], -1, dict[str, int](), None
    for sensor, *stretch in about.filter(["sensor", "source", "label"]).astype(object).fillna("").to_numpy().tolist():
        if stretch != before or is_whole_round(counts, sensors):
            number, counts, before = number + 1, {}, stretch
        counts[sensor] = counts.get(sensor, 0) + 1
        numbers.append(number)
    return np.array(numbers, int)


def is_whole_round(counts: dict[str, int], sensors: Iterable[str]) -> bool:
    return all(sensor in counts for sensor in sensors) or max(counts.values(), default=0) >= _MOST_SCANS_A_SENSOR


def board_sensors(reading: dict[str, Any]) -> set[str]:
    """The sensors whose scans were read in training."""
    if "scans" not in reading.get("learned", {}):
        raise CirlError(
            "--together joins the heater scans of a board's sensors, and this model was not trained on scans."
        )
    return {sensor for profile in reading["learned"]["scans"]["profiles"].values() for sensor in profile["sensors"]}


def together(answers: pd.DataFrame, numbers: np.ndarray) -> pd.DataFrame:
    """One row for each round, from the rows of `answer` and each one's round. It is named after its first scan.

    Each scan that was answered votes for its class, as strongly as it is sure. Probabilities and quantities are their
    means. A round in which most scans were refused is refused too.
    """
    answers = answers.reset_index(drop=True)
    answered, chances = answers["status"].isin(_ANSWERED), [name for name in answers if name.startswith("p_")]
    trusted = answered.groupby(numbers).transform("mean") >= 0.5
    voting = answers[answered == trusted]
    by_round = voting.groupby(numbers[voting.index])
    table = answers.groupby(numbers).nth(0).reset_index(drop=True).drop(columns=["sensor", "heater"], errors="ignore")
    table["status"] = _winners(numbers[voting.index], voting["status"], 1.0)
    means = chances or [name for name in answers if name.startswith(("prediction", "lower", "upper"))]
    table[means] = by_round[means].mean().to_numpy()
    if chances:
        table["prediction"] = _winners(
            numbers[voting.index], voting["prediction"], voting[chances].max(axis=1).fillna(1)
        )
    if "reason" in answers:
        alike = answers["status"] == table["status"].to_numpy()[numbers]
        table["reason"] = answers["reason"][alike].groupby(numbers[alike]).first()
    if "faulty_channels" in answers:
        faulty = answers["sensor"].where(answers["status"] == "sensor-fault").groupby(numbers).unique()
        table["faulty_channels"] = [", ".join(f"sensor {one}" for one in each if pd.notna(one)) for each in faulty]
    return table.assign(scans=pd.array(np.bincount(numbers), "Int64"))


def _winners(numbers: np.ndarray, votes: pd.Series, weights: Any) -> np.ndarray:
    tally = (
        pd.DataFrame({"round": numbers, "vote": votes, "weight": weights}).groupby(["round", "vote"], sort=False).sum()
    )
    return np.array([vote for _, vote in tally["weight"].groupby("round").idxmax()], object)
