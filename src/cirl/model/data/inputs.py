"""Checking recordings, and bringing them to one length."""

import warnings
from typing import Any

import numpy as np

from cirl.errors import CirlError, CirlWarning
from cirl.model.core.arrays import Array
from cirl.model.core.shortcuts import only_if

MAX_CHANNELS = 1024
MAX_STEPS = 100_000
_LARGEST = float(np.float32(1e20))  # leaves float32 room for sums and ratios
Traces = np.ndarray | list[np.ndarray]
_SHAPES = "Give an array of (recordings, channels, steps), or a list of (channels, steps) arrays."


def as_traces(X: Any) -> Traces:
    """`X` as float32 recordings of (channels, steps). A two-dimensional `X` has one step a channel."""
    if hasattr(X, "tocsr"):
        raise CirlError(f"X is sparse, which is not supported. {_SHAPES}")
    if isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1:
        X = list(X)
    if isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) == 2:
        traces = [_numbers(recording) for recording in X]
        for row, recording in enumerate(traces):
            if recording.ndim != 2 or len(recording) != len(traces[0]) or not recording.size:
                raise CirlError(f"Recording {row} has shape {recording.shape}, the first {traces[0].shape}. {_SHAPES}")
        return traces
    values = _numbers(X)
    if values.ndim not in (2, 3):
        raise CirlError(f"X has shape {values.shape}. Reshape your data. {_SHAPES}")
    if not values.size:
        lack = "feature(s)" if len(values) else "recordings"
        raise CirlError(f"X has 0 {lack} (shape={values.shape}) while a minimum of 1 is required.")
    return values if values.ndim == 3 else values[:, :, None]


def _numbers(values: Any) -> np.ndarray:
    values = np.asarray(values)
    if values.dtype.kind == "c":
        raise CirlError("Complex data not supported: X holds raw sensor values.")
    with np.errstate(over="ignore"):  # what overflows is infinite, and so missing
        return values.astype(np.float32, copy=False)


def as_weights(sample_weight: Any, count: int) -> np.ndarray:
    weights = np.ones(count) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != (count,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise CirlError(f"sample_weight must be {count} numbers, one a recording, and none negative.")
    if not weights.any():
        raise CirlError("Every sample weight is zero, so there is nothing to learn from.")
    return weights


def as_mask(validation: Any, count: int) -> np.ndarray | None:
    if validation is None:
        return None
    mask = np.asarray(validation)
    if mask.dtype != bool or mask.shape != (count,) or mask.all():
        raise CirlError(f"validation must be {count} booleans, one a recording, and leave some to train on.")
    return mask


def padded(traces: Traces, steps: int) -> np.ndarray:
    """One array cut or padded to `steps`, with NaN for padding and for every value that no sensor could give."""
    raw = np.full((len(traces), len(traces[0]), steps), np.nan, np.float32)
    for row, recording in zip(raw, traces, strict=True):
        row[:, : recording.shape[1]] = recording[:, :steps]
    return without_absurd(raw)


def without_absurd(raw: Array) -> Array:
    """NaN for every value that no sensor could give. An export has no `padded`, so the forward pass does this too."""
    xp = raw.__array_namespace__()
    absurd = xp.abs(raw) > _LARGEST
    return only_if(absurd, lambda: xp.where(absurd, np.nan, raw), lambda: raw)


def common_steps(traces: Traces, strata: np.ndarray, length: int | None, baseline: int | None) -> int:
    """How many steps the model reads: `length` at most, and few enough that length says nothing of the label."""
    lengths = np.array([_length(recording[:, :length]) for recording in traces])
    if not lengths.all():
        raise CirlError(f"Recording {lengths.argmin()} holds no value. Leave it out.")
    steps = int(lengths.max() if length else np.quantile(lengths, 0.5, method="higher"))
    if _follows(lengths, strata):
        # A mask keeps padding out of sums, but a network still sees where it starts.
        typical = min(np.median(lengths[strata == stratum]) for stratum in np.unique(strata))
        steps = int(min(typical, np.quantile(lengths, 0.05, method="lower")))
        message = f"The recordings' lengths follow their labels, so the model reads the first {steps} steps of each."
        warnings.warn(message, CirlWarning, stacklevel=4)
    if baseline and baseline >= steps:
        raise CirlError(f"The baseline of {baseline} steps leaves nothing of recordings of {steps} steps. Shorten it.")
    if steps > MAX_STEPS or len(traces[0]) > MAX_CHANNELS:
        raise CirlError(
            f"Recordings of {len(traces[0])} channels and {steps} steps pass the limit of {MAX_CHANNELS} and "
            f"{MAX_STEPS}. Choose fewer channels, a shorter length, or windows."
        )
    return steps


def _length(recording: np.ndarray) -> int:
    present = np.flatnonzero(np.isfinite(recording).any(axis=0))
    return int(present[-1]) + 1 if len(present) else 0


def _follows(lengths: np.ndarray, strata: np.ndarray) -> bool:
    if lengths.min() == lengths.max() or strata.min() == strata.max():
        return False
    from scipy.stats import kruskal  # slow to import, and recordings of one length never get here

    return bool(kruskal(*(lengths[strata == stratum] for stratum in np.unique(strata))).pvalue < 0.1)
