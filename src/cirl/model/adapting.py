"""Updating a fitted pipeline from a few labelled recordings of a new device or month."""

from dataclasses import replace

import numpy as np

from cirl.errors import CirlError
from cirl.model import features, safety
from cirl.model.arrays import Weights, in_float32, softmax
from cirl.model.fitting import Job, descend, pooled, sequences, summaries_of
from cirl.model.folds import testable
from cirl.model.linear import apply, as_weights, layer_of, ridge, with_intercept
from cirl.model.members import discriminate
from cirl.model.mixing import Mixture, mix
from cirl.model.pipeline import InferencePipeline
from cirl.model.scoring import HeldOut
from cirl.model.solving import task_code
from cirl.model.views import VIEWS

_SHRINKAGES = (0.01, 0.1, 1.0)
_TRUST_IN_MEMORY = (1.0, 0.1)  # how many new recordings a remembered class mean is worth
_SHARPNESS = 10.0
_EPOCHS = 40


def adapt(pipeline: InferencePipeline, job: Job) -> InferencePipeline:
    if pipeline.reads_features:
        pipeline = _solve_again(pipeline, job)
    elif job.examples.classes_in(np.arange(len(job.raw))).all():
        pipeline = descend(job, pipeline, sequences(pipeline, job.raw), np.zeros(len(job.raw), bool), _EPOCHS)[0]
    else:
        raise CirlError("The paper preset would forget a class that it is not shown. Give recordings of every class.")
    return _familiar_with(pipeline, job)


def _solve_again(pipeline: InferencePipeline, job: Job) -> InferencePipeline:
    """Take out the shift that all classes share, then solve for `z_task` anew."""
    weights, target = pipeline.weights, job.examples.target
    summary = summaries_of(weights, features.fill(weights, *pooled(weights, job.raw, pipeline.baseline)))
    shift = _shared_shift(summary - with_intercept(target) @ weights["memory.means"], weights["features.gain"])
    inputs = features.expand(weights, summary - shift).astype(float)
    moved = {
        "features.centre": weights["features.centre"] + shift,
        "memory.means": weights["memory.means"] + _constant(target)[:, None] * shift,
    }
    if testable(job.examples.strata, job.examples.folds).all() or target.shape[1] == 1 < len(set(job.examples.strata)):
        labels = np.eye(target.shape[1]) if target.shape[1] > 1 else np.array([[-1.0], [1.0]])
        typical = features.expand(weights, with_intercept(labels) @ weights["memory.means"])
        mixture = _mixture(pipeline, inputs, np.mean(features.expand(weights, summary) - inputs, axis=0), job)
        spanning = np.vstack([inputs, typical])
        encoder, head, _ = task_code(mixture, spanning, least=pipeline.network.task_width)
        pipeline = _with_task_code(pipeline, encoder, head, spanning)
    return replace(pipeline, weights=pipeline.weights | in_float32(moved))


def _shared_shift(offsets: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """The mean offset, shrunk by the share of it that so few recordings would show by chance."""
    mean = offsets.mean(axis=0)
    chance = np.sum(offsets.var(axis=0) * gain**2) / max(len(offsets) - 1, 1)
    return mean * max(0.0, 1 - chance / (np.sum((mean * gain) ** 2) + 1e-12))


def _mixture(pipeline: InferencePipeline, inputs: np.ndarray, removed: np.ndarray, job: Job) -> Mixture:
    """The old reader, readers that blend the memory with the new recordings, and one of the new recordings alone."""
    target, folds = job.examples.target, job.examples.folds
    readers = _readers(pipeline, inputs, target, removed)
    outputs = np.zeros((len(inputs), *readers.shape[1:]))
    for fold in np.unique(folds):
        reader = _readers(pipeline, inputs[folds != fold], target[folds != fold], removed)
        outputs[folds == fold] = apply(reader, inputs[folds == fold])
    prior = np.append([0.5, 1.0], np.full(readers.shape[2] - 2, 2 / (readers.shape[2] - 2)))
    if job.examples.classes_in(np.arange(len(folds))).all() and testable(job.examples.strata, folds).all():
        views = {name: view.columns(pipeline.channels, job.rng) for name, view in VIEWS.items() if not view.stepped}
        fresh = mix([inputs] * 3, views, job.examples, job.settings.model_copy(update={"views": tuple(views)}), job.rng)
        readers = np.dstack([readers, fresh.reader])
        outputs, prior = np.dstack([outputs, fresh.outputs[np.argsort(fresh.rows)]]), np.append(prior, 1.0)
    truth = HeldOut(target, np.ones(target.shape, bool))
    shares = softmax(np.log(prior) - _SHARPNESS * np.log(truth.loss(outputs)[0]))
    if target.shape[1] > 1:
        shares /= np.sqrt(np.mean(outputs**2, axis=(0, 1))) + 1e-9
    return Mixture(readers @ shares, np.arange(len(folds)), truth, outputs @ shares, {}, {})


def _with_task_code(
    pipeline: InferencePipeline, encoder: np.ndarray, head: np.ndarray, inputs: np.ndarray
) -> InferencePipeline:
    """The decoder and the novelty check keep reading the old code, as the new one best gives it on `inputs`."""
    weights, width = pipeline.weights, pipeline.network.task_width
    old = layer_of(weights, "encoder.code")
    back = ridge(apply(encoder, inputs), apply(old[:, :width], inputs), 0)
    decoder, whole = weights["decoder.code.weight"], np.hstack([encoder, old[:, width:]])
    changed = {
        "decoder.code.weight": np.vstack([back[:-1] @ decoder[:width], decoder[width:]]),
        "decoder.code.bias": weights["decoder.code.bias"] + back[-1] @ decoder[:width],
        "novelty.whitening": back[:-1] @ weights["novelty.whitening"],
        "novelty.classes": weights["novelty.classes"] - back[-1] @ weights["novelty.whitening"],
    }
    weights = {
        name: value for name, value in weights.items() if not name.startswith(("encoder.gain", "encoder.offset"))
    }
    weights |= in_float32(changed) | as_weights({"encoder.code": whole, "head.out": head})
    return replace(
        pipeline, network=replace(pipeline.network, task_width=encoder.shape[1], gated=False), weights=weights
    )


def _constant(target: np.ndarray) -> np.ndarray:
    """The rows of `memory.means` that a shift of every recording moves."""
    return np.ones(target.shape[1]) if target.shape[1] > 1 else np.array([0.0, 1.0])


def _readers(pipeline: InferencePipeline, inputs: np.ndarray, target: np.ndarray, removed: np.ndarray) -> np.ndarray:
    """(features + 1, outputs, candidates): the old reader, then those that blend the memory with these recordings."""
    weights, design = pipeline.weights, with_intercept(target)
    chosen, view = weights["memory.columns"], inputs[:, weights["memory.columns"]]
    old = layer_of(weights, "encoder.code")[:, : pipeline.network.task_width]
    old = old @ weights["head.out.weight"]
    old[-1] += weights["head.out.bias"]
    unshifted = np.vstack([old[:-1], old[-1] + removed @ old[:-1]])  # the shift may have been chance
    candidates = [np.dstack([old, unshifted])]
    remembered = _remembered_means(weights, _constant(target))[:, chosen]
    for trust in _TRUST_IN_MEMORY:
        gram = design.T @ design + trust * np.eye(design.shape[1])
        means = remembered + np.linalg.solve(gram, design.T @ (view - design @ remembered))
        noise = np.vstack([weights["memory.noise"], (view - design @ means) / np.sqrt(len(view))])
        origin = np.zeros(len(chosen)) if target.shape[1] > 1 else means[1]
        fitted = discriminate(view - origin, origin, target, means[: target.shape[1]], noise, _SHRINKAGES)
        candidates.append(np.zeros((len(old), *fitted.shape[1:])))
        candidates[-1][np.r_[chosen.astype(int), -1]] = fitted
    return np.concatenate(candidates, axis=2)


def _remembered_means(weights: Weights, constant: np.ndarray) -> np.ndarray:
    standard = (weights["memory.means"] - constant[:, None] * weights["features.centre"]) * weights["features.gain"]
    return np.clip(standard, -weights["features.bound"], weights["features.bound"])


def _familiar_with(pipeline: InferencePipeline, job: Job) -> InferencePipeline:
    """Move the classes' usual codes to the new recordings', and widen the limits until those pass."""
    weights, target = dict(pipeline.weights), job.examples.target
    weights |= safety.widened_faults(weights, job.raw)
    encoded = pipeline.encode(job.raw)
    weights |= {name: np.minimum(weights[name], least) for name, least in safety.fit_stillness(encoded.swing).items()}
    if target.shape[1] > 1:
        shown = target.any(axis=0)
        centres = weights["novelty.classes"].copy()
        centres[shown] = np.linalg.pinv(target[:, shown]) @ encoded.task @ weights["novelty.whitening"]
        weights["novelty.classes"] = centres
    scores = safety.novelty(weights, encoded.task, pipeline.errors(encoded)) + weights["novelty.threshold"]
    weights["novelty.threshold"] = np.maximum(weights["novelty.threshold"], np.float32(safety.threshold(scores)))
    return replace(pipeline, weights=weights)
