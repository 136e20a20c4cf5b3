"""A model's answers for new recordings."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from cirl.errors import CirlError
from cirl.model.inference.predictor import Predictor
from cirl.recordings import Recordings, read
from cirl.recordings.files import Paths
from cirl.workflow.profiles import assess_each


def read_for(model: Predictor, paths: Paths, **options: Any) -> Recordings:
    """Read new files just as the model's were read, but for these options. `labelled=True` insists on labels."""
    remembered = (labelled_reading if options.get("labelled") else remembered_reading)(model, options)
    return read(paths, predicting=True, manifest_given="manifest" in options, **remembered | options)


def remembered_reading(model: Predictor, given: Collection[str]) -> dict[str, Any]:
    """The model's reading settings. A new choice of recordings replaces training's, and is often what that left out."""
    choice = {"keep", "drop"}
    return {name: value for name, value in model.reading_.items() if not (name in choice and choice & set(given))}


def labelled_reading(model: Predictor, given: Collection[str]) -> dict[str, Any]:
    """The model's reading settings, less those that spoke only of its training files."""
    stale = {"manifest"}  # it speaks of the old files, whose names the new ones may share
    if model.reading_.get("label") == "folder" and {"path", "manifest", "exposures"} & set(given):
        stale.add("label")
    return {name: value for name, value in remembered_reading(model, given).items() if name not in stale}


def has_labels(model: Predictor, recordings: Recordings) -> bool:
    """Whether any recording has a label, other than a folder's name that is no class of the model's."""
    labels = recordings.about.get("label", pd.Series()).dropna()
    if recordings.reading.get("label") != "folder" or not hasattr(model, "classes_"):
        return len(labels) > 0
    return labels.astype(str).str.casefold().isin(np.char.lower(model.classes_.astype(str))).any()


def matched(model: Predictor, recordings: Recordings) -> list[np.ndarray]:
    """The recordings' values with the channels in the model's order. A model fitted to bare arrays has no names."""
    if set(model.channels_) <= set(recordings.channels):
        order = [recordings.channels.index(name) for name in model.channels_]
        return [each[order] for each in recordings.X]
    if model.reading_ or len(recordings.channels) != len(model.channels_):
        raise CirlError(
            f"{recordings.about['source'].iloc[0]}: has the channels {', '.join(recordings.channels)}, but the model "
            f"needs {', '.join(model.channels_)}. Choose them with --channels."
        )
    return recordings.X


def _assessed(model: Predictor, recordings: Recordings) -> pd.DataFrame:
    return model.assess(matched(model, recordings), recordings.confounder)


def answer(model: Predictor, recordings: Recordings) -> pd.DataFrame:
    """`assess`, with each recording's name in front and, where known, its label, group, time and metadata behind."""
    by_profile = recordings.profiles is not None and "profile" in model.reading_.get("learned", {})
    table = assess_each(model, recordings, _assessed) if by_profile else _assessed(model, recordings)
    table.insert(0, "recording", recordings.about["recording"].to_numpy())
    about = recordings.about.drop(columns=["recording", "source", "duplicate"])
    if "start" in about:
        about["start"] = pd.to_datetime(about["start"].round(3), unit="s") if recordings.dated else about["start"]
    known = about.dropna(axis=1, how="all").set_axis(table.index)
    known = known.rename(columns={name: f"{name} (2)" for name in (*table, "time")} | {"start": "time"})
    return pd.concat([table, known], axis=1)
