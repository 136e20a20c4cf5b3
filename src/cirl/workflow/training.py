"""A model for a set of recordings."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from cirl.errors import CirlError
from cirl.model import CIRLClassifier, CIRLRegressor
from cirl.model.settings import Settings
from cirl.recordings import Recordings
from cirl.workflow.answering import matched
from cirl.workflow.provenance import provenance

Model = CIRLClassifier | CIRLRegressor


class ModelSettings(Settings):
    """The `[model]` table of a settings file."""

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


def build(recordings: Recordings, settings: ModelSettings | None = None) -> Model:
    """An unfitted estimator: a regressor if the recordings' labels are quantities, else a classifier."""
    settings, labels = settings or ModelSettings(), recordings.y
    if labels is None:
        raise CirlError("The recordings have no labels. Name their column with --label, or use --path or --manifest.")
    if len(set(labels)) < 2:
        raise CirlError(
            f"{recordings.about['source'].iloc[0]}: this and every other recording has the label '{labels[0]}', and "
            "one class is too few to train on. Give a folder a class, or find the labels with --label, --path or "
            "--manifest."
        )
    kind = CIRLRegressor if labels.dtype.kind == "f" else CIRLClassifier
    length = max(each.shape[1] for each in recordings.X) if recordings.reading.get("length") else None
    parameters = settings.model_dump(exclude={"seed"})
    return kind(baseline=recordings.baseline, length=length, random_state=settings.seed, **parameters)


def train(
    recordings: Recordings, settings: ModelSettings | None = None, progress: Callable[[int, int], None] | None = None
) -> Model:
    """A fitted model that remembers how its recordings were read."""
    model, epochs = build(recordings, settings), count(1)

    def on_epoch(*_: object) -> None:
        if progress:
            progress(next(epochs), model.max_epochs if model.preset == "paper" else model.refine_epochs)

    model.fit(recordings.X, recordings.y, recordings.confounder, _groups(recordings), on_epoch=on_epoch)
    model.channels_, model.step_seconds_ = recordings.channels, recordings.step_seconds
    model.reading_, model.provenance_ = recordings.reading, provenance(recordings)
    return model


def _groups(recordings: Recordings) -> np.ndarray | None:
    """Without groups, duplicates must still stay on one side of the model's inner splits."""
    twins = recordings.about["duplicate"]
    return twins.to_numpy() if recordings.groups is None and twins.duplicated().any() else recordings.groups


def adapt(model: Model, recordings: Recordings) -> Model:
    """A copy of the model, updated from a few labelled recordings that were read with its settings."""
    names, values = recordings.about["recording"], matched(model, recordings)
    labels = pd.Series(recordings.y, index=names.index, dtype=object)
    if labels.isna().any():
        raise CirlError(
            f"{names[labels.isna().idxmax()]}: has no label. Give it one with --label, --path or --manifest."
        )
    faults = model.assess(values).get("faulty_channels")
    if faults is not None:
        row = faults.astype(bool).idxmax()
        raise CirlError(
            f"{names[row]}: has a sensor fault in {faults[row]}, which the model must not learn. Leave it out."
        )
    if isinstance(model, CIRLClassifier):
        spelling = {str(label).strip().casefold(): label for label in model.classes_}
        labels = labels.map(lambda label: spelling.get(str(label).strip().casefold(), label))
    adapted = model.adapt(values, labels.to_numpy(), recordings.confounder)
    adapted.provenance_ = model.provenance_ and provenance(replace(recordings, X=values), model.provenance_)
    return adapted
