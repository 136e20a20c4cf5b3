"""Adapting a classifier from a few labelled recordings of classes that it knows."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cirl.errors import CirlError
from cirl.model.adaptation.correction import RIDGE, corrected, mean_levels, ridge_correction, without_gross_shift
from cirl.model.adaptation.outcome import Outcome, choices, encoded, held_out_hits
from cirl.model.data.folds import inner_splits
from cirl.model.data.training_set import TrainingSet
from cirl.model.inference.pipeline import InferencePipeline
from cirl.model.neural.encoder import as_parts
from cirl.model.neural.fitting import descend
from cirl.model.settings import Settings

_UNSHOWN_RIDGE = 3.0  # a recording, where no other class is shown: what is wrong with one may not be with the rest
_FRESH = 0.75  # a new recording's `z_task` reaches less far than those that the model was fitted to
_EPOCHS = 40


def adapt_classes(
    pipeline: InferencePipeline, data: TrainingSet, settings: Settings, rng: np.random.Generator
) -> Outcome:
    """Keeps the old model where it answers all these recordings, or as many held-out ones as the update does."""
    right, every_class = choices(pipeline, data.raw) == data.strata, data.target.any(axis=0).all()
    splits = inner_splits(data.strata, data.folds)
    if sum(len(held) for _, held in splits) < len(data) / 2:
        splits = []
    if pipeline.memory:
        updates = [partial(_nudged, pipeline), *[partial(_relearned, pipeline)] * bool(every_class and splits)]
    elif every_class:
        updates = [partial(_trained_further, pipeline, settings, rng)]
        splits = splits[:1]  # each costs a training run
    else:
        raise CirlError("The paper preset would forget a class that it is not shown. Give recordings of every class.")
    if right.all():
        return Outcome(pipeline, False, 1.0)
    if not splits:
        return Outcome(updates[0](data), True, float(right.mean()))

    before = np.concatenate([right[held] for _, held in splits])
    update, hits = updates[0], held_out_hits(updates[0], data, splits)
    for bolder in updates[1:]:
        other = held_out_hits(bolder, data, splits)
        if _lead(other, hits) > 1.5 and _lead(other, before) > 1.5:
            update, hits = bolder, other
    better = _lead(hits, before) >= 1
    return Outcome(update(data) if better else pipeline, better, float(before.mean()), float(hits.mean()))


def _lead(hits: np.ndarray, other: np.ndarray) -> float:
    """By how many standard deviations of a sign test these hits outnumber the other's."""
    return float((hits.sum() - other.sum()) / max(np.sum(hits != other), 1) ** 0.5)


def _nudged(pipeline: InferencePipeline, data: TrainingSet) -> InferencePipeline:
    """Draws each wrong recording's `z_task` to its class's. Right ones count too, in full once half are wrong."""
    memory, wrong = pipeline.memory, choices(pipeline, data.raw) != data.strata
    assert memory
    pipeline = _levelled(pipeline, data) if wrong.any() else pipeline
    encoding, shown = encoded(pipeline, data.raw), data.target.any(axis=0)
    wrong = np.asarray(pipeline.in_double.head(encoding.task)[1]) != data.strata
    weights = np.where(wrong, 1, min(1, 2 * wrong.mean()))
    # An unchanged device gets some wrong too, and those are no evidence of a change.
    weights = weights * max(0, 1 - memory.error / max(wrong.mean(), 1e-9))
    # Where the head has a bias, as in the first release, a shorter code may be another class's.
    reach = 1 if np.any(pipeline.head.readout(0 * memory.codes[:1])) else _FRESH
    errors = (reach * memory.codes[data.strata] - encoding.task) * weights[:, None]
    ridge = RIDGE + _UNSHOWN_RIDGE * (1 - shown.mean()) * len(data) / shown.sum()
    # Features that told training's classes apart are the likeliest to do so still.
    telling = memory.shares @ (memory.means - memory.shares @ memory.means) ** 2 + 1e-9
    features, emphasis = np.asarray(encoding.features), np.sqrt(telling / telling.mean())
    return corrected(pipeline, ridge_correction(memory, features, errors, ridge, emphasis=emphasis))


def _relearned(pipeline: InferencePipeline, data: TrainingSet) -> InferencePipeline:
    """A last layer from the new recordings alone, for a device that is too unlike the old one."""
    memory, pipeline = pipeline.memory, _levelled(pipeline, data)
    assert memory
    features = np.asarray(encoded(pipeline, data.raw).features)
    layer = ridge_correction(replace(memory, noise=memory.noise[:0]), features, memory.codes[data.strata])
    return corrected(pipeline, layer, kept=0)


def _levelled(pipeline: InferencePipeline, data: TrainingSet) -> InferencePipeline:
    assert pipeline.memory
    if len(data) == 1:  # it may merely be an odd one, however far out it lies
        return pipeline
    offsets = mean_levels(encoded(pipeline, data.raw).bins) - pipeline.memory.levels[data.strata]
    # A few recordings may all be of a strong or a weak sample.
    variance = pipeline.memory.level_variance * (1 + 3 / len(data))
    return without_gross_shift(pipeline, np.median(offsets, axis=0), variance)


def _trained_further(
    pipeline: InferencePipeline, settings: Settings, rng: np.random.Generator, data: TrainingSet
) -> InferencePipeline:
    encoder: Any = pipeline.encoder
    readout: Any = pipeline.head.readout
    start, nothing = encoder.weights | readout.weights, np.zeros(len(data), bool)
    weights, _ = descend(encoder.network, start, pipeline.preprocessor, data, nothing, settings, _EPOCHS, rng)
    encoder, readout = as_parts(encoder.network, weights)
    return replace(pipeline, encoder=encoder, head=replace(pipeline.head, readout=readout))
