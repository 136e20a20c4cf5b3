"""When not to answer: a faulty sensor, or a recording unlike those of training."""

from functools import reduce
from operator import and_

import numpy as np

from cirl.model.arrays import Array, Weights, chunks, in_float32, inverse_or_zero, present_mean, split_missing

STATUSES = ("ok", "unfamiliar", "sensor-fault")
_REFUSED = 0.02
_STILL = 0.04  # a fifth of the amplitude of the stillest training recordings


def sensor_faults(weights: Weights, raw: Array) -> Array:
    """(batch, channels): 1 where a channel that was alive in training is flat, railed or missing."""
    xp = raw.__array_namespace__()
    repeats, missing, low, high = _symptoms(raw)
    stuck = repeats > weights["faults.repeats"]
    # A coarse or short recording is often flat in health, but not at a level far from all that training saw.
    railed = (low == high) & ((low < weights["faults.low"]) | (high > weights["faults.high"]))
    return xp.astype(stuck | railed | (missing > weights["faults.missing"]), raw.dtype) * weights["faults.alive"]


def _symptoms(raw: Array) -> tuple[Array, Array, Array, Array]:
    """Each channel's share of repeated values, its share of missing ones, and its least and greatest value."""
    xp = raw.__array_namespace__()
    present = split_missing(raw)[1]
    count = xp.sum(present, axis=2)
    expected = xp.maximum(xp.max(count, axis=1, keepdims=True), raw.shape[2] * 2 / 3)  # some padding is no fault
    missing = 1.0 - count / expected
    # A coarse meter often repeats itself once, and seldom for seven steps.
    lags = (1, 3, 6) if raw.shape[2] >= 24 else (1,)
    repeats = 0.0 * count
    if raw.shape[2] > 1:
        same = reduce(and_, (raw[:, :, : -lags[-1]] == raw[:, :, lag : raw.shape[2] - lags[-1] + lag] for lag in lags))
        repeats = xp.sum(xp.astype(same, raw.dtype), axis=2) / xp.maximum(count - float(lags[-1]), 1.0)
    return repeats, missing, xp.min(raw, axis=2), xp.max(raw, axis=2)


def fit_faults(raw: np.ndarray, alive: np.ndarray) -> Weights:
    repeats, missing, _, _ = (np.concatenate(each) for each in zip(*map(_symptoms, chunks(raw)), strict=True))
    # Robust limits: a few faulty recordings in training must not excuse the fault.
    usual, often = np.quantile(repeats, [0.5, 0.98], axis=0)
    limit = often + 0.5 * (often - usual) + max(0.05, 2.5 / raw.shape[2]) + 1 / len(raw) + 0.3 * (often > 0)
    lively = np.quantile(repeats, 0.9, axis=0) < 0.5
    limit = np.where(lively & (raw.shape[2] >= 16), np.minimum(limit, 0.9), limit)
    least, greatest = np.fmin.reduce(raw, axis=(0, 2)), np.fmax.reduce(raw, axis=(0, 2))
    span = greatest.astype(float) - least
    limits = {
        "repeats": limit,
        "missing": np.maximum(
            0.25, np.minimum(np.quantile(missing, 0.98, axis=0), np.quantile(missing, 0.9, axis=0) + 0.4) + 0.1
        ),
        "low": np.where(least > 0, np.maximum(least - span, 0.1 * least), least - span),
        "high": greatest + span,
        "alive": alive,
    }
    return {
        f"faults.{name}": np.clip(np.nan_to_num(value), -3e38, 3e38).astype(np.float32)
        for name, value in limits.items()
    }


def widened_faults(weights: Weights, raw: np.ndarray) -> Weights:
    """Limits that also admit the levels of these healthy recordings."""
    new = fit_faults(raw, weights["faults.alive"])
    return {
        name: widest(weights[name], new[name])
        for name, widest in (("faults.low", np.minimum), ("faults.high", np.maximum))
    }


def novelty(weights: Weights, task: Array, errors: Array | None) -> Array:
    """(batch,): how unlike training a recording is. It is unfamiliar above 0."""
    xp = task.__array_namespace__()
    scores = (_distances(weights, task, errors) - weights["novelty.centre"]) * weights["novelty.gain"]
    return xp.sum(xp.maximum(scores, 0.0) ** 2, axis=1) - weights["novelty.threshold"]


def _distances(weights: Weights, task: Array, errors: Array | None) -> Array:
    """How far `z_task` is from the nearest class, and the recording from the decoder's rebuilding of it."""
    xp = task.__array_namespace__()
    offsets = (task @ weights["novelty.whitening"])[:, None, :] - weights["novelty.classes"]
    squares = [xp.min(xp.mean(offsets * offsets, axis=2) * weights["novelty.tightness"], axis=1)]
    if errors is not None:
        squares.append(xp.mean(errors * weights["novelty.error_gain"], axis=1))
    return (xp.stack(squares, axis=1) + 1e-6) ** (1 / 3)  # the cube root of a chi-square is close to normal


def fit_novelty(task: np.ndarray, errors: np.ndarray | None, classes: np.ndarray, centres: np.ndarray) -> Weights:
    """Thresholds from held-out recordings: their codes, decoder errors and classes, and every class's mean code."""
    offsets = task - centres[classes]
    covariance = offsets.T @ offsets / len(task)
    floor = (0.1 + len(covariance) / len(task)) * np.trace(covariance) / len(covariance) + 1e-4 * task.var() + 1e-9
    whitening = np.linalg.inv(np.linalg.cholesky(covariance + floor * np.eye(len(covariance)))).T
    squares = np.mean((offsets @ whitening) ** 2, axis=1)
    own = np.bincount(classes, squares, len(centres)) + 5 * squares.mean() + 1e-9
    weights = {
        "novelty.whitening": whitening,
        "novelty.classes": centres @ whitening,
        "novelty.tightness": (np.bincount(classes, minlength=len(centres)) + 5) / own,
    }
    if errors is not None:
        usual = errors.mean(axis=0)
        weights["novelty.error_gain"] = inverse_or_zero(usual + 0.1 * usual.mean())
    distances = _distances(weights, task, errors)
    weights["novelty.centre"], weights["novelty.gain"] = (
        distances.mean(axis=0),
        inverse_or_zero(distances.std(axis=0), 1e-6),
    )
    weights["novelty.threshold"] = np.zeros(1)
    weights["novelty.threshold"] += threshold(novelty(weights, task, errors))
    return in_float32(weights)


def swing(values: Array, present: Array) -> Array:
    """(batch,): how much pooled recordings move, as the mean of their channels' variances."""
    xp = values.__array_namespace__()
    deviation = (values - present_mean(values, present, 2)) * present
    return xp.mean(deviation * deviation, axis=(1, 2)) + 1e-9


def stillness(weights: Weights, swing: Array) -> Array:
    """Above 0 where a recording barely responds, as in clean air, which both codes may take for a weak sample."""
    return weights["novelty.threshold"] * (1.0 - swing / weights["novelty.least_swing"])


def fit_stillness(swings: np.ndarray) -> Weights:
    return {"novelty.least_swing": np.array([_STILL * np.quantile(swings, 0.005, method="lower")], np.float32)}


def threshold(scores: np.ndarray) -> float:
    """The score that 2% of new ordinary recordings should pass. With too few to show it, extend their tail."""
    ordered, rank = np.sort(scores), (1 - _REFUSED) * (len(scores) + 1)
    tail = ordered[len(ordered) * 3 // 4 :]
    extended = tail[0] + np.mean(tail - tail[0]) * np.log(0.25 / _REFUSED)
    seen = np.interp(rank - 1, np.arange(len(ordered)), ordered)
    return float(max(seen, extended, 6.0) * (1 + 20 / len(scores)))
