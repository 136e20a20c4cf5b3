"""A model for a set of recordings."""

import warnings
from collections.abc import Callable
from itertools import count
from typing import Annotated, Literal, cast

import numpy as np
import pandas as pd
from pydantic import Field

from cirl.errors import CirlError, OutlierWarning
from cirl.model import CIRLClassifier, CIRLRegressor
from cirl.model.data.folds import FOLDS
from cirl.model.profiles import ProfileModels
from cirl.model.settings import Settings
from cirl.recordings import Recordings
from cirl.workflow.profiles import by_profile, train_each
from cirl.workflow.provenance import provenance

Model = CIRLClassifier | CIRLRegressor


class ModelSettings(Settings):
    """The `[model]` table of a settings file."""

    priors: Literal["equal"] | dict[str, float] | tuple[float, ...] | None = None
    threshold: float | str | None = None
    positive: str | None = None
    coverage: Annotated[float, Field(gt=0, lt=1)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


def build(recordings: Recordings, settings: ModelSettings | None = None) -> Model:
    """An unfitted estimator: a regressor if the recordings' labels are quantities, else a classifier."""
    settings, labels = settings or ModelSettings(), recordings.y
    if labels is None:
        raise CirlError("The recordings have no labels. Name their column with --label, or use --path or --manifest.")
    if labels.ndim == 1 and len(set(labels)) < 2:
        raise CirlError(
            f"{recordings.about['source'].iloc[0]}: this and every other recording has the label '{labels[0]}', and "
            "one class is too few to train on. Give a folder a class, or find the labels with --label, --path or "
            "--manifest."
        )
    kind = CIRLRegressor if labels.dtype.kind == "f" else CIRLClassifier
    length = max(each.shape[1] for each in recordings.X) if recordings.reading.get("length") else None
    parameters = settings.model_dump(exclude={"seed"}, exclude_defaults=True)
    if unknown := parameters.keys() - kind().get_params().keys():
        task = "a quantity" if kind is CIRLRegressor else "classes"
        raise CirlError(f"A model of {task} has no setting {' or '.join(sorted(unknown))}. Leave it out.")
    return kind(baseline=recordings.baseline, length=length, random_state=settings.seed, **parameters)


def train(
    recordings: Recordings, settings: ModelSettings | None = None, progress: Callable[[int, int], None] | None = None
) -> Model:
    """A fitted model that remembers how its recordings were read. Each heater profile gets one of its own."""
    if recordings.y is None or not (parts := by_profile(recordings)):
        return _trained(recordings, settings, progress)
    build(recordings, settings)  # refuses what no profile could train on
    models = train_each(parts, lambda part: _trained(part, settings, progress))
    return cast(Model, ProfileModels(models, provenance(recordings))) if len(models) > 1 else models.popitem()[1]


def _trained(
    recordings: Recordings, settings: ModelSettings | None, progress: Callable[[int, int], None] | None
) -> Model:
    model, epochs = build(recordings, settings), count(1)

    def on_epoch(*_: object) -> None:
        if progress:
            progress(next(epochs), model.max_epochs)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OutlierWarning)  # it gives positions, and here they have names
        model.fit(
            recordings.X,
            _labels(recordings),
            confounder=recordings.confounder,
            groups=_groups(recordings),
            on_epoch=on_epoch,
        )
    if model.outliers_:
        warnings.warn(OutlierWarning(recordings.about["recording"].iloc[model.outliers_].tolist()), stacklevel=2)
    model.channels_, model.step_seconds_ = recordings.channels, recordings.step_seconds
    model.reading_, model.provenance_ = recordings.reading, provenance(recordings)
    return model


def describe(model: Model) -> list[tuple[str, bool]]:
    """Sentences on how training went, each with whether it is cause for doubt."""
    if isinstance(model, ProfileModels):
        return [(f"{name}: {text}", doubt) for name, each in model.models.items() for text, doubt in describe(each)]
    score = model.held_out_score_
    if score is None:
        return [("No recording could be held out, so there is no score. Record more of each class.", True)]
    measure, chance = ("macro F1", 1 / len(model.classes_)) if hasattr(model, "classes_") else ("R²", 0.0)
    sentences = [(f"On held-out training recordings, {measure} is {score:.2f}; chance is {chance:.2f}.", False)]
    if score < chance + 0.2 * (1 - chance):
        sentences.append(("That is little better than chance, so do not rely on this model's answers.", True))
    if model.threshold_ is not None:
        sentences.append((f"It answers the positive class from a probability of {model.threshold_:.3f}.", False))
    if isinstance(model, CIRLRegressor) and model.ranges_ and model.preset == "default" and model.invariant:
        used = " and ".join(model.confounders_used_)
        helped = f"The measured {used} helped on held-out groups, so answers use that where it is given."
        sentences.append((helped if used else "No measured confounder helped, so the sensors alone answer.", False))
    return sentences


def _labels(recordings: Recordings) -> np.ndarray | pd.DataFrame | None:
    names = recordings.label_names
    return pd.DataFrame(recordings.y, columns=names) if len(names) > 1 else recordings.y


def _groups(recordings: Recordings) -> np.ndarray | None:
    """Without groups, duplicates must still stay on one side of the model's inner splits."""
    twins, logs = recordings.about["duplicate"], recordings.about["source"]
    unnamed = recordings.groups is None or np.array_equal(recordings.groups, logs)
    if unnamed and np.asarray(recordings.y).dtype.kind == "f" and logs.duplicated().any():
        # Neighbours in a log share their errors, so intervals from a random split would be too narrow.
        log, blocks = logs.groupby(logs, sort=False), -(-FOLDS // logs.nunique())
        return (blocks * log.ngroup() + log.cumcount() * blocks // log.transform("size")).to_numpy()
    return twins.to_numpy() if recordings.groups is None and twins.duplicated().any() else recordings.groups
