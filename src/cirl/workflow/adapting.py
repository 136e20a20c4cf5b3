"""A model updated from new recordings."""

import warnings
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cirl.errors import CirlError, CirlWarning
from cirl.model.profiles import ProfileModels
from cirl.recordings import Recordings
from cirl.recordings.recordings import some
from cirl.workflow.answering import matched
from cirl.workflow.profiles import adapt_each
from cirl.workflow.provenance import provenance


def adapt(model: Any, recordings: Recordings, unlabelled: bool = False, reference: Recordings | None = None) -> Any:
    """A copy of the model, updated from recordings that were read with its settings.

    Parameters
    ----------
    model : CIRLClassifier, CIRLRegressor or ProfileModels
        A fitted model.
    recordings : Recordings
        Of the new day or device. Those that have no label are left out, unless no labels are needed.
    unlabelled : bool, default=False
        Use no labels. The recordings must then hold every class, in about training's shares.
    reference : Recordings, optional
        The same samples as the unit that the model was trained on measured them, under the same file names. No labels
        are used.

    Returns
    -------
    The adapted model. `describe_adaptation` says what changed.
    """
    if recordings.profiles is None:
        return _adapted(model, recordings, unlabelled, reference)
    if reference is not None:
        raise CirlError("Heater scans of two boards cannot be paired one by one. Adapt with labels, or --unlabelled.")
    return adapt_each(model, recordings, partial(_adapted, unlabelled=unlabelled, reference=None))


def describe_adaptation(model: Any) -> list[str]:
    """Sentences on how adapting went."""
    if isinstance(model, ProfileModels):
        return [f"{name}: {text}" for name, each in model.models.items() for text in describe_adaptation(each)]
    if not (outcome := model.adaptation_):
        return []
    measure, before, after, sentences = outcome["measure"], outcome["before"], outcome["after"], []
    if after is not None:
        sentences.append(f"On held-out new recordings, the {measure} is {before:.3g} before and {after:.3g} after.")
    elif before is not None:
        untested = " They are too few to test the update on; two of each can." if outcome["changed"] else ""
        sentences.append(f"On the new recordings, the old model's {measure} is {before:.3g}.{untested}")
    if outcome["way"] == "no labels":
        gain = model.pipeline_.memory.unlabelled_gain
        sentences.append(
            "Training had no two whole sessions to try this on, so check it against a few labelled recordings."
            if gain is None
            else f"On held-out training groups, adapting without labels raised the accuracy by {gain:.2f}."
        )
    if outcome["added"]:
        sentences.append(f"Added as a new class: {some(outcome['added'])}. Test that with `cirl score`.")
    if not outcome["changed"]:
        sentences.append("An update is not clearly better, so the old model's answers are kept.")
    return sentences


def _adapted(model: Any, recordings: Recordings, unlabelled: bool, reference: Recordings | None) -> Any:
    if reference is None:  # with one, a fault can be told only once the unit is corrected
        recordings = _without_faults(model, recordings)
    values, first = matched(model, recordings), None
    if reference is not None:
        first = matched(model, reference.take(_partners(recordings, reference)))
    labels = None if unlabelled or reference is not None else _labels(model, recordings, values)
    adapted = model.adapt(values, labels, recordings.confounder, groups=_groups(recordings), reference=first)
    if model.provenance_ and labels is not None:
        seen = replace(recordings, X=values).take(recordings.about["label"].notna().to_numpy())
        adapted.provenance_ = provenance(seen, model.provenance_)
    return adapted


def _without_faults(model: Any, recordings: Recordings) -> Recordings:
    """The model would leave them out itself, but could not name them. If all are faulty, it refuses."""
    answers = model.assess(matched(model, recordings))
    faulty = (answers["status"] == "sensor-fault").to_numpy()
    if faulty.all() or not faulty.any():
        return recordings
    names, reason = some(recordings.about["recording"][faulty], 3), answers["reason"][faulty].iloc[0]
    warnings.warn(f"Left out for a sensor fault: {names}. In the first, {reason}.", CirlWarning, stacklevel=4)
    return recordings.take(~faulty)


def _groups(recordings: Recordings) -> np.ndarray:
    """Neighbouring windows of one log are all but copies, so a log is held out whole where the labels allow it."""
    about = recordings.about
    return about["source" if about["source"].duplicated().any() else "duplicate"].to_numpy()


def _labels(model: Any, recordings: Recordings, values: list[np.ndarray]) -> Any:
    if "label" not in recordings.about or recordings.about["label"].isna().all():
        raise CirlError(
            f"{recordings.about['recording'].iloc[0]}: has no label, and nor has any other recording. Give labels with "
            "--label, --path or --manifest, or adapt without them with --unlabelled."
        )
    if len(recordings.label_names) > 1:
        return pd.DataFrame(recordings.y, columns=recordings.label_names)
    labels = recordings.about["label"].astype(object)
    if not hasattr(model, "classes_"):
        return labels.to_numpy()
    spelling = {str(label).strip().casefold(): label for label in model.classes_}
    labels = labels.map(lambda label: spelling.get(str(label).strip().casefold(), label), na_action="ignore")
    for new in sorted(set(labels.dropna()) - set(model.classes_), key=str):
        _check_is_new(model, str(new), [values[row] for row in np.flatnonzero(labels == new)], spelling)
    return labels.to_numpy()


def _check_is_new(model: Any, label: str, values: list[np.ndarray], spelling: dict[str, Any]) -> None:
    """A slip of the pen, or a folder that names no class, must not become a class."""
    answers = pd.Series(model.predict(values)).value_counts(normalize=True)
    for close in get_close_matches(label.casefold(), spelling, cutoff=0.8):
        numbered = [*filter(str.isdigit, close)] != [*filter(str.isdigit, label)]
        if answers.get(spelling[close], 0) > 0.5 and not numbered:
            raise CirlError(
                f"The label '{label}' is new, but it is spelled and smells like '{spelling[close]}'. If it is that, "
                f"add --rename {label}={spelling[close]}; if it is a new class, give it a name less like that."
            )


def _partners(recordings: Recordings, reference: Recordings) -> np.ndarray:
    """For each recording, the reference's of the same sample: the shortest ends of names that pair them all decide."""
    ours, theirs = (each.about["recording"].str.replace("\\", "/").str.split("/") for each in (recordings, reference))
    if len(ours) == len(theirs) and all(each.about["source"].nunique() == 1 for each in (recordings, reference)):
        return np.arange(len(ours))  # a log from each unit, cut in the same way
    for parts in range(1, max(map(len, theirs)) + 1):
        wanted, known = (pd.Index(names.str[-parts:].str.join("/")) for names in (ours, theirs))
        if wanted.is_unique and known.is_unique:
            break
    positions = known.get_indexer(wanted) if known.is_unique else np.full(len(wanted), -1)
    if (positions < 0).any():
        raise CirlError(
            f"{recordings.about['recording'].iloc[positions.argmin()]}: the reference has no recording of this name. "
            "Give the two units' recordings of one sample the same file name."
        )
    return positions
