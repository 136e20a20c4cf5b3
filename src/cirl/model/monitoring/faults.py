"""Sensors that are flat, railed or missing."""

from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Self

import numpy as np

from cirl.model.arrays import Array, chunks, split_missing
from cirl.model.parts import Part


@dataclass(frozen=True, eq=False)
class FaultDetector(Part):
    """Each channel's limits in health."""

    repeats: np.ndarray
    missing: np.ndarray
    low: np.ndarray
    high: np.ndarray
    alive: np.ndarray

    @classmethod
    def fit(cls, raw: np.ndarray, alive: np.ndarray) -> Self:
        repeats, missing, _, _ = (np.concatenate(each) for each in zip(*map(_symptoms, chunks(raw)), strict=True))
        # Robust limits: a few faulty recordings in training must not excuse the fault.
        median, often = np.quantile(repeats, [0.5, 0.98], axis=0)
        limit = often + 0.5 * (often - median) + max(0.05, 2.5 / raw.shape[2]) + 1 / len(raw) + 0.3 * (often > 0)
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
        return cls(**{k: np.clip(np.nan_to_num(v), -3e38, 3e38).astype(np.float32) for k, v in limits.items()})

    def __call__(self, raw: Array) -> Array:
        """(batch, channels): 1 where a channel that was alive in training is flat, railed or missing."""
        xp = raw.__array_namespace__()
        repeats, missing, low, high = _symptoms(raw)
        # A coarse or short recording is often flat in health, but not at a level far from all that training saw.
        railed = (low == high) & ((low < self.low) | (high > self.high))
        return xp.astype((repeats > self.repeats) | railed | (missing > self.missing), raw.dtype) * self.alive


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
