"""Updating a fitted chain from a few labelled recordings of a new device or month."""

from dataclasses import replace

import numpy as np

from cirl.errors import CirlError
from cirl.model import features, safety
from cirl.model.arrays import Weights, softmax
from cirl.model.chain import Chain
from cirl.model.fitting import Job, descend, pooled, sequences, summaries_of
from cirl.model.members import discriminate
from cirl.model.memory import with_intercept
from cirl.model.scoring import HeldOut

_SHRINKAGES = (0.01, 0.1, 1.0)
_TRUST_IN_MEMORY = (1.0, 0.1)  # how many new recordings a remembered class mean is worth
_SHARPNESS = 4.0
_EPOCHS = 40


def adapt(chain: Chain, job: Job) -> Chain:
    if chain.reads_features:
        chain = _solve_again(chain, job)
    elif job.examples.classes_in(np.arange(len(job.raw))).all():
        chain = descend(job, chain, sequences(chain, job.raw), np.zeros(len(job.raw), bool), _EPOCHS)[0]
    else:
        raise CirlError("The paper preset would forget a class that it is not shown. Give recordings of every class.")
    return _familiar_with(chain, job)


def _solve_again(chain: Chain, job: Job) -> Chain:
    """Take out the shift that all classes share, then mix the old reader with ones drawn towards the new recordings."""
    weights, target, folds = chain.weights, job.examples.target, job.examples.folds
    summary = summaries_of(weights, features.fill(weights, *pooled(weights, job.raw, chain.baseline)))
    shift = np.mean(summary - with_intercept(target) @ weights["memory.means"], axis=0)
    inputs = features.expand(weights, summary - shift).astype(float)
    readers = _readers(chain, inputs, target)

    shares = np.eye(readers.shape[2])[0]  # with nothing to hold out, the old reader stands
    scale = 1.0
    if len(set(folds)) > 1 and job.examples.classes_in(np.arange(len(folds))).all():
        outputs = np.zeros((len(inputs), *readers.shape[1:]))
        for fold in np.unique(folds):
            reader = _readers(chain, inputs[folds != fold], target[folds != fold])
            outputs[folds == fold] = np.tensordot(inputs[folds == fold], reader[:-1], 1) + reader[-1]
        truth = HeldOut(target, np.ones(target.shape, bool))
        loss, scales = truth.loss(outputs)
        shares = softmax(-_SHARPNESS * np.log(loss)) * scales
        scale = min(1.0, truth.loss((outputs @ shares)[:, :, None])[1][0])

    # The head stays, so z_task keeps its width and its meaning.
    reader, width = scale * readers @ shares, chain.network.task_width
    reader[-1] -= weights["head.out.bias"]
    encoder = np.vstack([weights["encoder.code.weight"], weights["encoder.code.bias"]])
    encoder[:, :width] = reader @ np.linalg.pinv(weights["head.out.weight"])
    changed = {
        "features.centre": weights["features.centre"] + shift,
        "memory.means": weights["memory.means"] + _constant(target)[:, None] * shift,
        "encoder.code.weight": encoder[:-1],
        "encoder.code.bias": encoder[-1],
    }
    return replace(chain, weights=weights | {name: value.astype(np.float32) for name, value in changed.items()})


def _constant(target: np.ndarray) -> np.ndarray:
    """The rows of `memory.means` that a shift of every recording moves."""
    return np.ones(target.shape[1]) if target.shape[1] > 1 else np.array([0.0, 1.0])


def _readers(chain: Chain, inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(features + 1, outputs, candidates): the old reader, then those that blend the memory with these recordings."""
    weights, design = chain.weights, with_intercept(target)
    chosen, view = weights["memory.columns"], inputs[:, weights["memory.columns"]]
    old = np.vstack([weights["encoder.code.weight"], weights["encoder.code.bias"]])[:, : chain.network.task_width]
    old = old @ weights["head.out.weight"]
    old[-1] += weights["head.out.bias"]
    candidates = [old[:, :, None]]
    remembered = _remembered_means(weights, _constant(target))[:, chosen]
    for trust in _TRUST_IN_MEMORY:
        gram = design.T @ design + trust * np.eye(design.shape[1])
        means = remembered + np.linalg.solve(gram, design.T @ (view - design @ remembered))
        noise = np.vstack([weights["memory.noise"], (view - design @ means) / np.sqrt(len(view))])
        origin = np.zeros(len(chosen)) if target.shape[1] > 1 else means[1]
        fitted = discriminate(view - origin, origin, target, means[: target.shape[1]], noise, _SHRINKAGES)
        candidates.append(np.zeros((len(old), *fitted.shape[1:])))
        candidates[-1][np.append(chosen, -1)] = fitted
    return np.concatenate(candidates, axis=2)


def _remembered_means(weights: Weights, constant: np.ndarray) -> np.ndarray:
    standard = (weights["memory.means"] - constant[:, None] * weights["features.centre"]) * weights["features.gain"]
    return np.clip(standard, -weights["features.bound"], weights["features.bound"])


def _familiar_with(chain: Chain, job: Job) -> Chain:
    """Move the classes' usual codes to the new recordings', and widen the limits until those pass."""
    weights, target = dict(chain.weights), job.examples.target
    weights |= safety.widened_faults(weights, job.raw)
    encoded = chain.encode(job.raw)
    if target.shape[1] > 1:
        shown = target.any(axis=0)
        centres = weights["novelty.classes"].copy()
        centres[shown] = np.linalg.pinv(target[:, shown]) @ encoded.task @ weights["novelty.whitening"]
        weights["novelty.classes"] = centres
    scores = safety.novelty(weights, encoded.task, encoded.rest, chain.errors(encoded)) + weights["novelty.threshold"]
    weights["novelty.threshold"] = np.maximum(weights["novelty.threshold"], np.float32(safety.threshold(scores)))
    return replace(chain, weights=weights)
